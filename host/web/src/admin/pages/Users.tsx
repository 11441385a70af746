import { useState } from "preact/hooks";
import { api } from "../../shared/api";
import { Icon, IconButton } from "../../shared/Icon";
import { formatNumber, strings } from "../../shared/locale";
import { SearchBox } from "../../shared/SearchBox";
import type { User } from "../../shared/session";
import { common } from "../../shared/strings";
import { Loaded, Screen, ShowMore } from "../parts";
import { useFetched, useListing } from "../requests";
import { type OrgTag, OrgTags } from "./OrgTags";
import { account, UserDialog } from "./UserDialog";

const t = strings({
  title: ["Users", "用户"],
  intro: ["Accounts, what they may read, and the tokens they have left.", "账号、可阅读的范围，以及剩余的 token。"],
  search: ["Search by name", "按用户名搜索"],
  nobody: ["Nobody has such a name.", "没有匹配的用户。"],
  actions: ["Actions", "操作"],
});

export function Users() {
  const [query, setQuery] = useState("");
  const [editing, setEditing] = useState<User | "new">();
  const users = useListing<User>("/users", ({ id }) => id, { q: query });
  const tags = useFetched(() => api.all<OrgTag>("/org-tags"), []);
  const add = (
    <button type="button" class="button primary" onClick={() => setEditing("new")}>
      <Icon name="plus" />
      {account.add}
    </button>
  );
  return (
    <Screen title={t.title} intro={t.intro} actions={add}>
      <div class="card stack">
        <SearchBox label={t.search} onSearch={setQuery} />
        <Loaded from={users}>
          {(items) => (items.length ? <Table users={items} onEdit={setEditing} /> : <p class="empty">{t.nobody}</p>)}
        </Loaded>
        <ShowMore of={users.listing} />
      </div>
      <OrgTags tags={tags} onChange={() => Promise.all([tags.run(), users.run()])} />
      {editing && (
        <UserDialog
          user={editing === "new" ? undefined : editing}
          tags={tags.data?.map(({ id }) => id) ?? []}
          onSaved={(user) => (editing === "new" ? users.listing.putFirst(user) : users.listing.update(user))}
          onClose={() => setEditing(undefined)}
        />
      )}
    </Screen>
  );
}

function Table({ users, onEdit }: { users: User[]; onEdit: (user: User) => void }) {
  return (
    <table>
      <thead>
        <tr>
          <th>{common.username}</th>
          <th>{account.orgTags}</th>
          <th class="number">{account.balance}</th>
          <th class="actions">
            <span class="visually-hidden">{t.actions}</span>
          </th>
        </tr>
      </thead>
      <tbody>
        {users.map((user) => (
          <tr key={user.id}>
            <td>
              <div class="row wrap">
                {user.username}
                {user.role === "admin" && <span class="badge accent">{account.admin}</span>}
                {user.disabled && <span class="badge danger">{account.disabled}</span>}
              </div>
            </td>
            <td>
              <ul class="tags">
                {user.orgTags.map((tag) => (
                  <li key={tag} class="badge">
                    {tag}
                  </li>
                ))}
              </ul>
            </td>
            <td class="number">{user.tokenBalance === null ? account.unlimited : formatNumber(user.tokenBalance)}</td>
            <td class="actions">
              <IconButton icon="edit" label={account.edit(user.username)} onClick={() => onEdit(user)} />
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
