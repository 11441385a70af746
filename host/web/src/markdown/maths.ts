import type { StateBlock, StateInline } from "markdown-it";

const DISPLAY = /\$\$([^$]{1,4000})\$\$|\\\[(?![\d, ]+\\\])(.{1,4000}?)\\\]/sy;
// Pandoc's rule keeps prices out: no space just inside a dollar sign, and no digit after the closing one.
// Chinese has no spaces to go by, so "5$，或 6$" is kept out by its punctuation.
const INLINE = /\\\((.{1,1000}?)\\\)|\$(?![\s$])([^$\n`，。；、]{1,1000})(?<![\s\\])\$(?!\d)/sy;

export function inlineMaths(state: StateInline, silent: boolean): boolean {
  for (const pattern of [DISPLAY, INLINE]) {
    pattern.lastIndex = state.pos;
    const match = pattern.exec(state.src);
    if (!match || pattern.lastIndex > state.posMax) continue;
    if (!silent)
      state.push(pattern === DISPLAY ? "maths_display" : "maths", "", 0).content = match[1] ?? match[2] ?? "";
    state.pos = pattern.lastIndex;
    return true;
  }
  return false;
}

const CLOSERS: Record<string, string> = { $$: "$$", "\\[": "\\]" };

/** A formula whose opener stands alone on a line. Its own lines may look like lists or headings. */
export function blockMaths(state: StateBlock, first: number, end: number, silent: boolean): boolean {
  const lineAt = (line: number) => state.src.slice(state.bMarks[line], state.eMarks[line]).trim();
  const closer =
    state.src[(state.bMarks[first] ?? 0) + (state.tShift[first] ?? 0)]?.match(/[$\\]/) && CLOSERS[lineAt(first)];
  if (!closer) return false;
  if (silent) return true;
  let last = first + 1;
  while (last < end && !state.isEmpty(last) && !lineAt(last).includes(closer)) last++;
  const [tail = "", after] = last < end ? lineAt(last).split(closer) : [];
  state.line = after === undefined ? last : last + 1;
  const token = state.push("maths_display", "", 0);
  token.content = state.getLines(first + 1, last, state.blkIndent, true) + tail;
  token.map = [first, state.line];
  // What follows the closer on its line, often a citation.
  if (after) Object.assign(state.push("inline", "", 0), { content: after, children: [] });
  return true;
}
