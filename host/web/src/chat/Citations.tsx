import { type ReadonlySignal, signal, useComputed } from "@preact/signals";
import { createContext } from "preact";
import { useContext, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Icon } from "../shared/Icon";
import { strings } from "../shared/locale";
import { place } from "../shared/place";
import { PassageCard } from "../source/PassageCard";
import { Snippet } from "../source/Snippet";
import { type Citation, opened, placeOf } from "../source/source";
import { splitMarkers } from "./markers";
import { blankTurn, type Citations, type Turn } from "./state/turn";

const t = strings({
  source: [(number: number) => `Source ${number}`, (number: number) => `来源 ${number}`],
  sources: ["Sources", "来源"],
  unavailable: ["This source was removed, or is no longer shared with you.", "该来源已被删除，或不再与你共享。"],
  fallback: ["These passages match your question best:", "以下是与你的问题最相关的段落："],
});

/** The turn whose numbers the text below refers to. */
export const Citing = createContext<ReadonlySignal<Turn>>(signal(blankTurn({})));

const isAvailable = (citation?: Citations[string]): citation is Citation => !!citation && !("unavailable" in citation);

export function CitedText({ text }: { text: string }) {
  const turn = useContext(Citing);
  const citations = useComputed(() => turn.value.citations).value;
  const parts = splitMarkers(text, (number) => number in citations);
  return <>{parts.map((part) => (typeof part === "string" ? part : <Marker number={part} citations={citations} />))}</>;
}

function open({ generationId }: Turn, number: number, source: Citation): void {
  opened.value = { source: { ...source }, checkAt: `/generations/${generationId}/citations/${number}` };
}

function Marker({ number, citations }: { number: number; citations: Citations }) {
  const turn = useContext(Citing);
  const citation = citations[number];
  const available = isAvailable(citation);
  const [peeking, setPeeking] = useState(false);
  const button = useRef<HTMLButtonElement>(null);
  const card = useRef<HTMLDivElement>(null);
  const cardId = useId();
  useLayoutEffect(() => {
    card.current?.showPopover();
    if (card.current && button.current) place(card.current, button.current);
  }, [peeking]);

  return (
    <>
      <button
        ref={button}
        type="button"
        class={available ? "marker" : "marker gone"}
        aria-label={available ? `${t.source(number)}: ${citation.fileName}` : t.source(number)}
        aria-describedby={peeking ? cardId : undefined}
        onPointerEnter={(event) => setPeeking(event.pointerType === "mouse")}
        onPointerLeave={() => setPeeking(false)}
        onFocus={(event) => event.currentTarget.matches(":focus-visible") && setPeeking(true)}
        onBlur={() => setPeeking(false)}
        onKeyDown={(event) => event.key === "Escape" && setPeeking(false)}
        onClick={() => {
          setPeeking(!available);
          if (available) open(turn.peek(), number, citation);
        }}
      >
        {number}
      </button>
      {peeking && (
        <div ref={card} id={cardId} class="peek" role="tooltip" popover="manual">
          {available ? <Peek citation={citation} /> : t.unavailable}
        </div>
      )}
    </>
  );
}

function Peek({ citation }: { citation: Citation }) {
  return (
    <>
      <div class="row">
        <Icon name="file" />
        <strong class="ellipsis">{citation.fileName}</strong>
        <span class="muted ellipsis">{placeOf(citation)}</span>
      </div>
      <Snippet text={citation.text} />
    </>
  );
}

/** Each document that the answer cites, once, opening at its first passage. */
export function Sources() {
  const turn = useContext(Citing).value;
  const documents = new Map<string, { first: number; citation: Citation; numbers: Set<number> }>();
  const prose = turn.answer.replace(/(`+).*?\1/gs, "");
  for (const number of splitMarkers(prose, (number) => number in turn.citations)) {
    const citation = typeof number === "number" ? turn.citations[number] : undefined;
    if (typeof number !== "number" || !isAvailable(citation)) continue;
    const document = documents.get(citation.documentId) ?? { first: number, citation, numbers: new Set() };
    document.numbers.add(number);
    documents.set(citation.documentId, document);
  }
  if (documents.size === 0) return null;
  return (
    <ul class="sources" aria-label={t.sources}>
      {[...documents.values()].map(({ first, citation, numbers }) => (
        <li key={first}>
          <button type="button" class="button small" onClick={() => open(turn, first, citation)}>
            <Icon name="file" />
            <span class="ellipsis">{citation.fileName}</span>
            <span class="muted">{[...numbers].sort((a, b) => a - b).join(", ")}</span>
          </button>
        </li>
      ))}
    </ul>
  );
}

/** What the search found, for when the model failed. */
export function Fallback() {
  const turn = useContext(Citing).value;
  const passages = turn.passages?.filter(isAvailable);
  if (!passages?.length) return null;
  return (
    <>
      <p class="muted">{t.fallback}</p>
      {passages.map((passage, at) => (
        <PassageCard key={at} passage={passage} query={turn.question} />
      ))}
    </>
  );
}
