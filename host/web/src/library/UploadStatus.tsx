import { Icon, IconButton } from "../shared/Icon";
import { strings } from "../shared/locale";
import { common } from "../shared/strings";
import { hasFailed, isSettled, problemOf, uploads } from "./uploads";

const t = strings({
  adding: [
    (done: number, all: number) => (all === 1 ? "Adding a file to your library…" : `Adding files: ${done} of ${all}`),
    (done: number, all: number) => (all === 1 ? "正在将文件加入知识库…" : `正在添加文件：${done} / ${all}`),
  ],
  addedOne: [(name: string) => `${name} is in your library.`, (name: string) => `${name} 已加入知识库。`],
  added: [
    (done: number, all: number) => `Files added to your library: ${done} of ${all}`,
    (done: number, all: number) => `已加入知识库的文件：${done} / ${all}`,
  ],
});

export function UploadStatus() {
  const all = uploads.value;
  if (all.length === 0) return null;
  const settled = all.filter(isSettled).length;
  const added = settled - all.filter(hasFailed).length;
  const troubled = all.filter(problemOf);
  const busy = settled < all.length;
  const only = all.length === 1 && added === 1 && all[0];
  return (
    <div class="uploads">
      <div class="row">
        {busy ? <span class="spinner" /> : <Icon name={troubled.length ? "alert" : "check"} />}
        <span class="ellipsis" role="status">
          {busy ? t.adding(settled, all.length) : only ? t.addedOne(only.file.name) : t.added(added, all.length)}
        </span>
        {busy && all.length > 1 && <progress value={settled} max={all.length} aria-hidden="true" />}
        {!busy && <IconButton icon="close" label={common.close} onClick={() => (uploads.value = [])} />}
      </div>
      {troubled.length > 0 && (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it must scroll by keyboard
        <ul tabIndex={0}>
          {troubled.map((one) => (
            <li key={one}>
              <strong>{one.file.name}</strong> {problemOf(one)}
            </li>
          ))}
        </ul>
      )}
    </div>
  );
}
