const MOST_TERMS = 30;
const LEAD = 60;
const words = new Intl.Segmenter("zh", { granularity: "word" });

/** A few lines of a passage. With a query they start near its longest word, and its words are marked. */
export function Snippet({ text, query = "" }: { text: string; query?: string }) {
  const flat = text.replace(/(\s*(?<!\\)\|)+\s*/g, " · ").replace(/^ · | · $/g, "");
  const terms = termsOf(query);
  const first = terms.map((term) => flat.search(new RegExp(term, "i"))).find((at) => at >= 0) ?? 0;
  const shown = first > 2 * LEAD ? `…${flat.slice(first - LEAD).replace(/^[\w\udc00-\udfff]*/, "")}` : flat;
  const parts = terms.length ? shown.split(new RegExp(`(${terms.join("|")})`, "i")) : [shown];
  return <div class="snippet">{parts.map((part, at) => (at % 2 ? <mark>{part}</mark> : part))}</div>;
}

/** Patterns for the query's words, longest first. A short English word would match nearly everywhere. */
function termsOf(query: string): string[] {
  const found = Array.from(words.segment(query.slice(0, 1000)), ({ segment }) => segment);
  return [...new Set(found.filter((word) => /^(\p{Script=Han}{2,}|[\p{L}\p{N}_]{3,})$/u.test(word)))]
    .sort((a, b) => b.length - a.length)
    .slice(0, MOST_TERMS)
    .map((word) => (/^\w/.test(word) ? `\\b${word}\\w*` : word));
}
