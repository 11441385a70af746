import { useEffect, useState } from "preact/hooks";
import { Icon } from "../shared/Icon";
import { strings } from "../shared/locale";
import { Pending } from "../shared/Pending";
import { SearchBox } from "../shared/SearchBox";
import { common } from "../shared/strings";
import { report } from "../shared/Toasts";
import { useLoad } from "../shared/useLoad";
import { DocumentRow } from "./DocumentRow";
import { DropZone } from "./DropZone";
import { documents, POLL_MS, poll, type Sharing } from "./documents";
import { chooseFiles } from "./files";
import { Hits } from "./Hits";
import { audienceOf, SharingSelect } from "./SharingSelect";
import { UploadStatus } from "./UploadStatus";
import { upload } from "./uploads";
import "./library.css";

const t = strings({
  library: ["Library", "知识库"],
  intro: ["Your documents, and those shared with you.", "你的文档，以及他人与你共享的文档。"],
  dropHere: ["Drop files or folders here", "将文件或文件夹拖到这里"],
  drop: [
    (audience: string) => `Drop to add. Visible to: ${audience}`,
    (audience: string) => `松开即可添加。可见范围：${audience}`,
  ],
  addFiles: ["Add files", "添加文件"],
  addFolder: ["Add a folder", "添加文件夹"],
  visibleTo: ["Visible to", "可见范围"],
  newVisibleTo: ["New files are visible to", "新文件的可见范围"],
  documents: ["Documents", "文档"],
  passages: ["Passages", "段落"],
  findDocuments: ["Filter by file name", "按文件名筛选"],
  findPassages: ["Search inside the documents", "搜索文档内容"],
  empty: ["There are no documents yet.", "还没有文档。"],
  noMatch: ["No file name matches.", "没有匹配的文件名。"],
});

export function Library() {
  const [sharing, setSharing] = useState<Sharing>({ visibility: "private" });
  const [inside, setInside] = useState(false);
  const [query, setQuery] = useState("");
  const add = (files: File[]) => upload(files, sharing);
  return (
    <DropZone class="library" hint={t.drop(audienceOf(sharing))} onFiles={add}>
      <div class="scroller">
        <div class="library-page">
          <header>
            <h1>{t.library}</h1>
            <p class="muted">{t.intro}</p>
          </header>
          <div class="adder">
            <p class="row muted">
              <Icon name="upload" />
              {t.dropHere}
            </p>
            <div class="row">
              <button type="button" class="button primary" onClick={() => chooseFiles("files", add)}>
                <Icon name="plus" />
                {t.addFiles}
              </button>
              <button type="button" class="button" onClick={() => chooseFiles("folder", add)}>
                <Icon name="folder" />
                {t.addFolder}
              </button>
            </div>
            <div class="row muted">
              {t.visibleTo}
              <SharingSelect label={t.newVisibleTo} value={sharing} onChange={setSharing} />
            </div>
          </div>
          <UploadStatus />
          <div class="library-finder">
            <div class="segments">
              <button type="button" aria-pressed={!inside} onClick={() => setInside(false)}>
                {t.documents}
              </button>
              <button type="button" aria-pressed={inside} onClick={() => setInside(true)}>
                {t.passages}
              </button>
            </div>
            <SearchBox label={inside ? t.findPassages : t.findDocuments} onSearch={setQuery} />
          </div>
          {inside ? <Hits query={query} /> : <Documents query={query} />}
        </div>
      </div>
    </DropZone>
  );
}

function Documents({ query }: { query: string }) {
  const { problem } = useLoad(() => documents.load({ q: query || undefined }), [query]);
  useEffect(() => {
    const timer = setInterval(() => document.hidden || refresh().catch(() => {}), POLL_MS);
    return () => clearInterval(timer);
  }, []);

  const items = documents.items.value;
  if (!items || problem) return <Pending problem={problem} />;
  if (items.length === 0) return <p class="nothing muted">{query ? t.noMatch : t.empty}</p>;
  return (
    <>
      <ul class="documents" aria-label={t.documents}>
        {items.map((one) => (
          <DocumentRow key={one.id} document={one} />
        ))}
      </ul>
      {documents.next.value && (
        <button type="button" class="button" onClick={() => documents.loadMore().catch(report)}>
          {common.showMore}
        </button>
      )}
    </>
  );
}

async function refresh(): Promise<void> {
  const before = documents.items.peek() ?? [];
  // The oldest are read first.
  const news = await poll(before.toReversed());
  if (news.size === 0) return;
  // A row that the user changed meanwhile is newer than the news.
  const unchanged = new Set(before);
  documents.items.value &&= documents.items.value.flatMap((one) =>
    news.has(one.id) && unchanged.has(one) ? (news.get(one.id) ?? []) : one,
  );
}
