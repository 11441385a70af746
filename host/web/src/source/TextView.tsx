import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { api, type Page } from "../shared/api";
import { strings } from "../shared/locale";
import { Pending } from "../shared/Pending";
import { common } from "../shared/strings";
import { report } from "../shared/Toasts";
import { useLoad } from "../shared/useLoad";
import { Excerpt } from "./Excerpt";
import { type Passage, placeOf, type Source } from "./source";

const STEP = 50;
const MOST_SEARCHED = 10_000;

const t = strings({
  earlier: ["Show earlier text", "显示前文"],
  empty: ["No text has been read from this file.", "尚未从该文件中读取到文本。"],
});

/** A document's passages, fetched as far as they are needed. */
class Reading {
  passages: Passage[] = [];
  /** Undefined before the first page, and null after the last. */
  next?: string | null;

  constructor(readonly source: Source) {}

  get cited(): number {
    const { text, page, anchor } = this.source;
    return this.passages.findIndex((one) => one.text === text && one.page === page && one.anchor === anchor);
  }

  async readUntil(enough: () => boolean): Promise<this> {
    while (this.next !== null && !enough()) {
      const path = `/documents/${this.source.documentId}/passages`;
      const page = await api.get<Page<Passage>>(path, { limit: 500, cursor: this.next });
      this.passages.push(...page.items);
      this.next = page.next;
    }
    return this;
  }
}

export function TextView({ source }: { source: Source }) {
  const { value, problem } = useLoad(
    (left) => {
      const reading = new Reading(source);
      const most = source.text ? MOST_SEARCHED : 1;
      return reading.readUntil(() => left.aborted || reading.cited >= 0 || reading.passages.length >= most);
    },
    [source],
  );
  return value ? <Passages reading={value} /> : <Pending problem={problem} />;
}

function Passages({ reading }: { reading: Reading }) {
  const { passages, cited, source } = reading;
  const [from, setFrom] = useState(Math.max(0, cited - STEP));
  const [to, setTo] = useState(cited + STEP);
  const [busy, setBusy] = useState(false);
  const body = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => body.current?.querySelector(".cited")?.scrollIntoView({ block: "center" }), []);

  async function showMore() {
    setBusy(true);
    await reading.readUntil(() => passages.length >= to + STEP).then(() => setTo(to + STEP), report);
    setBusy(false);
  }

  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it must scroll by keyboard
    <div ref={body} class="source-body passages" tabIndex={0}>
      {cited < 0 && source.text && (
        <div class="cited">
          <Excerpt text={source.text} />
        </div>
      )}
      {from > 0 && (
        <button type="button" class="button small" onClick={() => setFrom(Math.max(0, from - STEP))}>
          {t.earlier}
        </button>
      )}
      {passages.slice(from, to).map((passage, at) => (
        <div key={from + at} class={from + at === cited ? "cited" : undefined}>
          {placeOf(passage) !== placeOf(passages[from + at - 1] ?? {}) && <p class="place">{placeOf(passage)}</p>}
          <Excerpt text={passage.text} />
        </div>
      ))}
      {(to < passages.length || reading.next) && (
        <button type="button" class="button small" disabled={busy} onClick={showMore}>
          {common.showMore}
        </button>
      )}
      {passages.length === 0 && <p class="muted">{t.empty}</p>}
    </div>
  );
}
