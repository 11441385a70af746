import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { IconButton } from "../shared/Icon";
import { strings } from "../shared/locale";
import { Pending } from "../shared/Pending";
import { useLoad } from "../shared/useLoad";
import { Excerpt } from "./Excerpt";
import type { Source } from "./source";

const ZOOM_STEP = 0.5;
const MOST_ZOOM = 3;

const t = strings({
  previous: ["Previous page", "上一页"],
  next: ["Next page", "下一页"],
  zoomIn: ["Zoom in", "放大"],
  zoomOut: ["Zoom out", "缩小"],
});

export function PdfView({ source }: { source: Source }) {
  const citedPage = source.page ?? 1;
  const [page, setPage] = useState(citedPage);
  const [zoom, setZoom] = useState(1);
  const [width, setWidth] = useState(0);
  const frame = useRef<HTMLDivElement>(null);
  const sheet = useRef<HTMLDivElement>(null);
  const passage = (page === citedPage && source.text) || "";

  useEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(Math.floor(entry?.contentRect.width ?? 0)));
    observer.observe(frame.current as Element);
    return () => observer.disconnect();
  }, []);

  const { value: drawn, problem } = useLoad(
    async (left) => (width ? (await import("./pdf")).drawPage(source, page, width * zoom, passage, left) : undefined),
    [source, page, width, zoom],
  );
  // The last page stays on screen while the next one is drawn.
  const last = useRef(drawn);
  last.current = drawn ?? last.current;
  const pages = last.current?.pages ?? 0;

  useLayoutEffect(() => {
    if (!drawn) return;
    sheet.current?.replaceChildren(drawn.element);
    frame.current?.scrollTo({ top: 0 });
    drawn.element.querySelector("mark")?.scrollIntoView({ block: "start", inline: "nearest" });
  }, [drawn]);

  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it must scroll by keyboard */}
      <div ref={frame} class="source-body pdf" tabIndex={0}>
        {/* A scan has no text to mark. */}
        {passage && (problem || (drawn && !drawn.element.querySelector("mark"))) && (
          <div class="cited">
            <Excerpt text={passage} />
          </div>
        )}
        {(problem || !pages) && <Pending problem={problem} />}
        <div ref={sheet} hidden={!!problem} />
      </div>
      <footer class="row" hidden={!pages}>
        <IconButton icon="chevronLeft" label={t.previous} disabled={page <= 1} onClick={() => setPage(page - 1)} />
        <span aria-live="polite">{`${page} / ${pages}`}</span>
        <IconButton icon="chevronRight" label={t.next} disabled={page >= pages} onClick={() => setPage(page + 1)} />
        <IconButton icon="minus" label={t.zoomOut} disabled={zoom <= 1} onClick={() => setZoom(zoom - ZOOM_STEP)} />
        <IconButton
          icon="plus"
          label={t.zoomIn}
          disabled={zoom >= MOST_ZOOM}
          onClick={() => setZoom(zoom + ZOOM_STEP)}
        />
      </footer>
    </>
  );
}
