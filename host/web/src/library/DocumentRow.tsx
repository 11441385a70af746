import { useState } from "preact/hooks";
import { api } from "../shared/api";
import { FormDialog } from "../shared/Dialog";
import { download } from "../shared/download";
import { Icon } from "../shared/Icon";
import { formatDate, formatNumber, strings } from "../shared/locale";
import { Menu, MenuItem } from "../shared/Menu";
import { common } from "../shared/strings";
import { report } from "../shared/Toasts";
import { opened } from "../source/source";
import { documents, formOf, type LibraryDocument, type Sharing } from "./documents";
import { chooseFiles } from "./files";
import { audienceOf, SharingSelect } from "./SharingSelect";

const TONES = { queued: "", searchable: "accent", ready: "success", failed: "danger" };

const t = strings({
  queued: ["Reading", "读取中"],
  searchable: ["Indexing", "索引中"],
  searchableHint: ["It can already be found by keyword.", "已可按关键词搜索。"],
  ready: ["Ready", "已就绪"],
  failed: ["Failed", "失败"],
  options: [(name: string) => `Options for ${name}`, (name: string) => `${name} 的选项`],
  visibleTo: [(name: string) => `Who can see ${name}`, (name: string) => `${name} 的可见范围`],
  download: ["Download", "下载"],
  replace: ["Replace with a new version", "替换为新版本"],
  reread: ["Read again", "重新读取"],
  deleteTitle: ["Delete this document?", "删除这份文档？"],
  deleteWarning: [
    (name: string) => `“${name}” will be deleted for everyone, and its citations will no longer open.`,
    (name: string) => `“${name}”将对所有人删除，相关引用也将无法打开。`,
  ],
});

export function DocumentRow({ document }: { document: LibraryDocument }) {
  const [deleting, setDeleting] = useState(false);
  const { id, fileName, fingerprint, size, status, error, progress, editable, createdAt } = document;
  const path = `/documents/${id}`;

  async function apply(call: Promise<LibraryDocument>) {
    // The row is drawn again even after a failure, or it would show a sharing that is not in force.
    documents.update((await call.catch(report)) ?? { ...document });
  }
  const share = (sharing: Sharing) => apply(api.patch(path, sharing));
  const replace = () => chooseFiles("file", ([file]) => file && apply(api.put(`${path}/content`, formOf(file))));

  async function remove() {
    await api.delete(path);
    documents.remove(document);
    if (opened.peek()?.source.documentId === id) opened.value = null;
  }

  return (
    <li>
      <Icon name="file" />
      <div class="document-name">
        <button
          type="button"
          class="ellipsis"
          title={fileName}
          onClick={() => (opened.value = { source: { documentId: id, fileName, fingerprint } })}
        >
          {fileName}
        </button>
        <small class="muted">{`${formatSize(size)} · ${formatDate(createdAt)}`}</small>
        {error && <small class={status === "failed" ? "failure" : "caveat"}>{error}</small>}
      </div>
      <div class="document-state row">
        <span class={`badge ${TONES[status]}`} title={status === "searchable" ? t.searchableHint : undefined}>
          {status === "queued" && <span class="spinner" />}
          {t[status]}
          {status === "searchable" && ` ${formatNumber(progress ?? 0, { style: "percent" })}`}
        </span>
        {editable ? (
          <SharingSelect label={t.visibleTo(fileName)} value={document} onChange={share} />
        ) : (
          <span class="audience muted ellipsis">{audienceOf(document)}</span>
        )}
      </div>
      <Menu label={t.options(fileName)}>
        <MenuItem icon="download" onClick={() => download(`${path}/content`, fileName).catch(report)}>
          {t.download}
        </MenuItem>
        {editable && (
          <>
            <MenuItem icon="upload" onClick={replace}>
              {t.replace}
            </MenuItem>
            <MenuItem icon="refresh" onClick={() => apply(api.post(`${path}/retry`))}>
              {t.reread}
            </MenuItem>
            <MenuItem icon="trash" class="danger" onClick={() => setDeleting(true)}>
              {common.delete}
            </MenuItem>
          </>
        )}
      </Menu>
      {deleting && (
        <FormDialog
          title={t.deleteTitle}
          action={common.delete}
          danger
          onClose={() => setDeleting(false)}
          onSubmit={remove}
        >
          <p>{t.deleteWarning(fileName)}</p>
        </FormDialog>
      )}
    </li>
  );
}

function formatSize(bytes: number): string {
  const [size, unit] = bytes < 1e6 ? [Math.ceil(bytes / 1e3), "kB"] : [bytes / 1e6, "MB"];
  return `${formatNumber(size, { maximumFractionDigits: 1 })} ${unit}`;
}
