import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { api } from "../shared/api";
import { download } from "../shared/download";
import { Icon, IconButton } from "../shared/Icon";
import { strings } from "../shared/locale";
import { Pending } from "../shared/Pending";
import { common } from "../shared/strings";
import { report } from "../shared/Toasts";
import { useLoad } from "../shared/useLoad";
import { Excerpt } from "./Excerpt";
import { PdfView } from "./PdfView";
import { opened, placeOf, type Source, standingOf } from "./source";
import { TextView } from "./TextView";
import "./source.css";

const t = strings({
  source: ["Source", "来源"],
  download: ["Download the original", "下载原文件"],
  original: ["Original", "原文"],
  text: ["Extracted text", "提取的文本"],
  removed: ["This source was removed, or is no longer shared with you.", "该来源已被删除，或不再与你共享。"],
  changed: ["This source has changed since it was cited. It then said:", "该来源在被引用后已有更改。当时的内容是："],
  showCurrent: ["Show the current version", "查看当前版本"],
});

const close = () => (opened.value = null);

export function SourcePanel({ source, checkAt }: { source: Source; checkAt?: string }) {
  const { value: standing, problem } = useLoad(() => standingOf(source, checkAt), [opened.value]);
  const panel = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    panel.current?.focus();
    // On a narrow screen the opener is hidden until the panel has gone.
    return () => queueMicrotask(() => opened.peek() || opener?.focus({ preventScroll: true }));
  }, [source]);

  const { documentId, fileName } = source;
  const save = () => download(`/documents/${documentId}/content`, fileName).catch(report);
  async function showCurrent() {
    const { fileName, fingerprint } = await api.get<Source>(`/documents/${documentId}`);
    opened.value = { source: { documentId, fileName, fingerprint } };
  }
  return (
    <aside
      ref={panel}
      class="source"
      aria-label={t.source}
      tabIndex={-1}
      onKeyDown={(event) => event.key === "Escape" && close()}
    >
      <header class="row">
        <Icon name="file" />
        <div class="source-title">
          <h2 class="ellipsis" title={fileName}>
            {fileName}
          </h2>
          <p class="muted ellipsis">{placeOf(source)}</p>
        </div>
        {standing && standing !== "removed" && <IconButton icon="download" label={t.download} onClick={save} />}
        <IconButton icon="close" label={common.close} onClick={close} />
      </header>
      {!standing && <Pending problem={problem} />}
      {standing === "current" && <Contents source={source} />}
      {standing === "removed" && (
        <div class="source-body">
          <p class="notice warning" role="alert">
            {t.removed}
          </p>
        </div>
      )}
      {standing === "changed" && (
        <div class="source-body stack">
          <p class="notice warning" role="alert">
            {t.changed}
          </p>
          <Excerpt text={source.text ?? ""} />
          <button type="button" class="button" onClick={() => showCurrent().catch(report)}>
            {t.showCurrent}
          </button>
        </div>
      )}
    </aside>
  );
}

function Contents({ source }: { source: Source }) {
  const [asText, setAsText] = useState(!source.text);
  if (!/\.pdf$/i.test(source.fileName)) return <TextView source={source} />;
  return (
    <>
      <div class="segments">
        <button type="button" aria-pressed={!asText} onClick={() => setAsText(false)}>
          {t.original}
        </button>
        <button type="button" aria-pressed={asText} onClick={() => setAsText(true)}>
          {t.text}
        </button>
      </div>
      {asText ? <TextView source={source} /> : <PdfView source={source} />}
    </>
  );
}
