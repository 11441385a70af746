// The legacy build is the one that runs in browsers more than a few months old.
import { GlobalWorkerOptions, getDocument, type PDFDocumentProxy, TextLayer } from "pdfjs-dist/legacy/build/pdf.mjs";
import worker from "pdfjs-dist/legacy/build/pdf.worker.min.mjs?url";
import { api } from "../shared/api";
import { locate } from "./locate";
import type { Source } from "./source";

const MOST_PIXELS = 16_000_000;

GlobalWorkerOptions.workerSrc = worker;

/** The next citation is often in the same file. */
let kept: { key: string; pdf: Promise<PDFDocumentProxy> } | undefined;

function open({ documentId, fingerprint }: Source): Promise<PDFDocumentProxy> {
  const key = `${documentId} ${fingerprint}`;
  if (kept?.key === key) return kept.pdf;
  kept?.pdf.then((pdf) => pdf.destroy()).catch(() => {});
  const pdf = api.blob(`/documents/${documentId}/content`).then(
    async (file) =>
      getDocument({
        data: await file.arrayBuffer(),
        cMapUrl: "/assets/pdf/cmaps/",
        standardFontDataUrl: "/assets/pdf/standard_fonts/",
        wasmUrl: "/assets/pdf/wasm/",
        isEvalSupported: false,
      }).promise,
  );
  pdf.catch(() => {
    if (kept?.pdf === pdf) kept = undefined;
  });
  kept = { key, pdf };
  return pdf;
}

/** A page as a picture under selectable text, in which `passage` is marked. */
export async function drawPage(source: Source, number: number, width: number, passage: string, left: AbortSignal) {
  const pdf = await open(source);
  const page = await pdf.getPage(number);
  left.throwIfAborted();
  const viewport = page.getViewport({ scale: width / page.getViewport({ scale: 1 }).width });
  const density = Math.min(Math.max(devicePixelRatio, 2), Math.sqrt(MOST_PIXELS / viewport.width / viewport.height));

  const canvas = document.createElement("canvas");
  canvas.width = viewport.width * density;
  canvas.height = viewport.height * density;
  const painting = page.render({ canvas, viewport, transform: [density, 0, 0, density, 0, 0] });
  left.addEventListener("abort", () => painting.cancel());

  const container = Object.assign(document.createElement("div"), { className: "pdf-text" });
  const text = new TextLayer({ textContentSource: page.streamTextContent(), container, viewport });
  await Promise.all([painting.promise, text.render()]);
  for (const [at, [start, end]] of locate(passage, text.textContentItemsStr)) mark(text.textDivs[at], start, end);

  const element = Object.assign(document.createElement("div"), { className: "pdf-page" });
  element.style.width = `${width}px`;
  element.style.setProperty("--total-scale-factor", `${viewport.scale * viewport.userUnit}`);
  element.append(canvas, container);
  return { element, pages: pdf.numPages };
}

function mark(run: HTMLElement | undefined, start: number, end: number): void {
  const text = run?.textContent ?? "";
  if (!text.trim()) return;
  const marked = Object.assign(document.createElement("mark"), { textContent: text.slice(start, end) });
  run?.replaceChildren(text.slice(0, start), marked, text.slice(end));
}
