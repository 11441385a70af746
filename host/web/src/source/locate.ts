/** The fewest letters in a row that count as a match. */
const SHORTEST = 8;

/** Only letters and digits, since two PDF readers disagree on spaces, hyphens and ligatures. */
function fold(text: string): string {
  return text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, "");
}

/**
 * Finds a passage among a page's runs of text, and gives the span to mark in each run, by its index. The server may
 * have read the page in another order, so the passage is covered piece by piece, each the longest that the page has.
 */
export function locate(passage: string, runs: string[]): Map<number, [start: number, end: number]> {
  let page = "";
  const origins: { run: number; start: number; end: number }[] = [];
  for (const [run, text] of runs.entries()) {
    for (const { 0: character, index } of text.matchAll(/./gsu)) {
      page += fold(character);
      while (origins.length < page.length) origins.push({ run, start: index, end: index + character.length });
    }
  }

  const wanted = Array.from(passage, fold).join("");
  const spans = new Map<number, [number, number]>();
  let previousEnd = 0;
  for (let done = 0; done < wanted.length; ) {
    const { at, length } = longestMatch(page, wanted.slice(done), Math.min(SHORTEST, wanted.length), previousEnd);
    const found = origins.slice(at, at + length);
    // The runs in between hold only punctuation.
    for (let run = (found[0]?.run ?? 0) + 1; run < (found.at(-1)?.run ?? 0); run++) {
      spans.set(run, [0, runs[run]?.length ?? 0]);
    }
    for (const { run, start, end } of found) {
      const [from, to] = spans.get(run) ?? [start, end];
      spans.set(run, [Math.min(from, start), Math.max(to, end)]);
    }
    if (length) previousEnd = at + length;
    done += length || 1;
  }

  for (const [run, span] of spans) {
    const text = runs[run] ?? "";
    if (!fold(text.slice(0, span[0]))) span[0] = 0;
    span[1] += text.slice(span[1]).search(/[\p{L}\p{N}]|$/u);
  }
  return spans;
}

/** Among matches of one length, the nearest to `near`. */
function longestMatch(page: string, text: string, shortest: number, near: number) {
  let best = { at: 0, length: 0 };
  if (text.length < shortest) return best;
  const probe = text.slice(0, shortest);
  for (let at = page.indexOf(probe); at >= 0; at = page.indexOf(probe, at + 1)) {
    let length = shortest;
    while (length < text.length && page[at + length] === text[length]) length++;
    const nearer = Math.abs(at - near) < Math.abs(best.at - near);
    if (length > best.length || (length === best.length && nearer)) best = { at, length };
  }
  return best;
}
