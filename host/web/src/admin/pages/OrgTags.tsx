import { useState } from "preact/hooks";
import { api } from "../../shared/api";
import { FormDialog } from "../../shared/Dialog";
import { Field } from "../../shared/Form";
import { Icon, IconButton } from "../../shared/Icon";
import { strings } from "../../shared/locale";
import { common } from "../../shared/strings";
import { Loaded, Panel } from "../parts";
import type { Request } from "../requests";

const t = strings({
  title: ["Org tags", "组织标签"],
  intro: [
    "A tag's holders read what is shared with it, or with any tag above it.",
    "持有某个标签的用户，可以阅读共享给该标签及其所有上级标签的文档。",
  ],
  none: ["There are no org tags yet.", "还没有组织标签。"],
  add: ["Add tag", "添加标签"],
  name: ["Name", "名称"],
  parent: ["Under", "上级标签"],
  top: ["Nothing: a top-level tag", "无（顶级标签）"],
  remove: [(tag: string) => `Delete ${tag}`, (tag: string) => `删除 ${tag}`],
  warning: [
    "Its holders lose it, and the documents shared with it become private.",
    "持有者将失去此标签，共享给它的文档将变为私有。",
  ],
});

export interface OrgTag {
  id: string;
  parent: string | null;
}

export function OrgTags({ tags, onChange }: { tags: Request<OrgTag[]>; onChange: () => unknown }) {
  const [isAdding, setAdding] = useState(false);
  const [removing, setRemoving] = useState("");
  const create = ({ id, parent }: Record<string, string>) =>
    api.post("/org-tags", { id: id?.trim(), parent: parent || null }).then(onChange);

  function branch(all: OrgTag[], parent: string | null) {
    const children = all.filter((tag) => tag.parent === parent);
    if (!children.length) return null;
    return (
      <ul class="tree">
        {children.map(({ id }) => (
          <li key={id}>
            <div class="row">
              <span class="grow">{id}</span>
              <IconButton icon="trash" label={t.remove(id)} onClick={() => setRemoving(id)} />
            </div>
            {branch(all, id)}
          </li>
        ))}
      </ul>
    );
  }

  const add = (
    <button type="button" class="button" onClick={() => setAdding(true)}>
      <Icon name="plus" />
      {t.add}
    </button>
  );
  return (
    <Panel title={t.title} intro={t.intro} actions={add}>
      <Loaded from={tags}>{(all) => branch(all, null) ?? <p class="empty">{t.none}</p>}</Loaded>
      {isAdding && (
        <FormDialog title={t.add} action={common.save} onSubmit={create} onClose={() => setAdding(false)}>
          <Field label={t.name} name="id" maxLength={64} autocomplete="off" required />
          <label class="field">
            <span>{t.parent}</span>
            <select name="parent">
              <option value="">{t.top}</option>
              {tags.data?.map(({ id }) => (
                <option key={id} value={id}>
                  {id}
                </option>
              ))}
            </select>
          </label>
        </FormDialog>
      )}
      {removing && (
        <FormDialog
          danger
          title={t.remove(removing)}
          action={common.delete}
          onSubmit={() => api.delete(`/org-tags/${encodeURIComponent(removing)}`).then(onChange)}
          onClose={() => setRemoving("")}
        >
          <p>{t.warning}</p>
        </FormDialog>
      )}
    </Panel>
  );
}
