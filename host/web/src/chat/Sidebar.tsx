import { useLayoutEffect, useState } from "preact/hooks";
import { AccountMenu } from "../account/AccountMenu";
import { Icon, IconButton } from "../shared/Icon";
import { strings } from "../shared/locale";
import logo from "../shared/logo.svg";
import { SearchBox } from "../shared/SearchBox";
import { common } from "../shared/strings";
import { report } from "../shared/Toasts";
import { ConversationRow } from "./ConversationRow";
import { type Conversation, conversations } from "./state/conversations";
import { inLibrary, LIBRARY, NEW_CHAT } from "./state/route";

const t = strings({
  navigation: ["Chats and library", "对话与知识库"],
  hide: ["Hide the sidebar", "隐藏侧边栏"],
  newChat: ["New chat", "新对话"],
  library: ["Library", "知识库"],
  search: ["Search chats", "搜索对话"],
  archived: ["Archived chats", "已归档的对话"],
  none: ["No chats here yet.", "这里还没有对话。"],
  noMatch: ["No chat matches.", "没有匹配的对话。"],
  today: ["Today", "今天"],
  yesterday: ["Yesterday", "昨天"],
  week: ["Previous 7 days", "过去 7 天"],
  earlier: ["Earlier", "更早"],
});

export function Sidebar({ onHide, onChoose }: { onHide: () => void; onChoose: () => void }) {
  const [q, setQuery] = useState("");
  const [archived, setArchived] = useState(false);
  useLayoutEffect(() => {
    conversations.load({ q: q || undefined, status: archived ? "ARCHIVED" : "ACTIVE" }).catch(report);
  }, [q, archived]);

  const items = conversations.items.value;
  return (
    <>
      <nav class="sidebar" aria-label={t.navigation}>
        <div class="brand row">
          <img src={logo} alt="" width={24} height={24} />
          <strong>Citewell</strong>
          <IconButton id="sidebar-toggle" icon="sidebar" label={t.hide} onClick={onHide} />
        </div>
        <a class="nav-link" href={NEW_CHAT} onClick={onChoose}>
          <Icon name="edit" />
          {t.newChat}
        </a>
        <a class="nav-link" href={LIBRARY} aria-current={inLibrary.value && "page"} onClick={onChoose}>
          <Icon name="book" />
          {t.library}
        </a>
        <div class="finder row">
          <SearchBox label={t.search} onSearch={setQuery} />
          <IconButton
            icon="archive"
            label={t.archived}
            aria-pressed={archived}
            onClick={() => setArchived(!archived)}
          />
        </div>
        <div class="conversations">
          {items?.length === 0 && <p class="muted">{q ? t.noMatch : t.none}</p>}
          {[...grouped(items ?? [], archived)].map(([heading, group]) => (
            <section key={heading}>
              <h2>{heading}</h2>
              <ul>
                {group.map((one) => (
                  <ConversationRow key={one.conversationId} conversation={one} onChoose={onChoose} />
                ))}
              </ul>
            </section>
          ))}
          {conversations.next.value && (
            <button type="button" class="button quiet small" onClick={() => conversations.loadMore().catch(report)}>
              {common.showMore}
            </button>
          )}
        </div>
        <AccountMenu />
      </nav>
      <button type="button" class="scrim" tabIndex={-1} aria-hidden="true" onClick={onHide} />
    </>
  );
}

function grouped(items: Conversation[], archived: boolean): Map<string, Conversation[]> {
  const groups = new Map<string, Conversation[]>();
  const midnight = new Date().setHours(0, 0, 0, 0);
  for (const item of items) {
    const days = Math.ceil((midnight - Date.parse(item.updatedAt)) / 86_400_000);
    const age = days <= 0 ? t.today : days === 1 ? t.yesterday : days <= 7 ? t.week : t.earlier;
    const heading = archived ? t.archived : age;
    groups.set(heading, [...(groups.get(heading) ?? []), item]);
  }
  return groups;
}
