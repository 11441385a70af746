import { useState } from "preact/hooks";
import { FormDialog } from "../shared/Dialog";
import { download } from "../shared/download";
import { Field } from "../shared/Form";
import { strings } from "../shared/locale";
import { Menu, MenuItem } from "../shared/Menu";
import { common } from "../shared/strings";
import { report } from "../shared/Toasts";
import { type Conversation, edit, remove } from "./state/conversations";
import { running } from "./state/generations";
import { linkTo, openId } from "./state/route";

const t = strings({
  options: [(title: string) => `Options for ${title}`, (title: string) => `“${title}”的选项`],
  answering: ["Answering", "正在回答"],
  rename: ["Rename", "重命名"],
  title: ["Title", "标题"],
  export: ["Export as Markdown", "导出为 Markdown"],
  archive: ["Archive", "归档"],
  restore: ["Unarchive", "取消归档"],
  deleteTitle: ["Delete this chat?", "删除这个对话？"],
  deleteWarning: [
    (title: string) => `“${title}” will be deleted for good.`,
    (title: string) => `“${title}”将被永久删除。`,
  ],
});

export function ConversationRow({ conversation, onChoose }: { conversation: Conversation; onChoose: () => void }) {
  const [dialog, setDialog] = useState<"rename" | "delete" | null>(null);
  const { conversationId: id, title, status } = conversation;
  const answering = running.value.some(({ turn }) => turn.peek().conversationId === id);
  const active = status === "ACTIVE";
  const close = () => setDialog(null);
  return (
    <li>
      <a class="nav-link" href={linkTo(id)} aria-current={openId.value === id && "page"} onClick={onChoose}>
        <span class="ellipsis">{title}</span>
        {answering && <span class="spinner" role="img" aria-label={t.answering} />}
      </a>
      <Menu label={t.options(title)}>
        <MenuItem icon="edit" onClick={() => setDialog("rename")}>
          {t.rename}
        </MenuItem>
        <MenuItem icon="download" onClick={() => download(`/conversations/${id}/export`, `${title}.md`).catch(report)}>
          {t.export}
        </MenuItem>
        <MenuItem
          icon="archive"
          onClick={() => edit(conversation, { status: active ? "ARCHIVED" : "ACTIVE" }).catch(report)}
        >
          {active ? t.archive : t.restore}
        </MenuItem>
        <MenuItem icon="trash" class="danger" onClick={() => setDialog("delete")}>
          {common.delete}
        </MenuItem>
      </Menu>
      {dialog === "rename" && (
        <FormDialog
          title={t.rename}
          action={common.save}
          onClose={close}
          onSubmit={(values) => edit(conversation, values)}
        >
          <Field label={t.title} name="title" defaultValue={title} autocomplete="off" required />
        </FormDialog>
      )}
      {dialog === "delete" && (
        <FormDialog
          title={t.deleteTitle}
          action={common.delete}
          danger
          onClose={close}
          onSubmit={() => remove(conversation)}
        >
          <p>{t.deleteWarning(title)}</p>
        </FormDialog>
      )}
    </li>
  );
}
