import MarkdownIt, { type Token } from "markdown-it";
import { blockMaths, inlineMaths } from "./maths";

const CJK = /[\u2e80-\u9fff\uff00-\uffef“”‘’]/;

// Without references, a closing list such as "[1]: policy.pdf" neither vanishes nor turns each [1] into its link.
const parser = new MarkdownIt({ html: false, linkify: true, breaks: true }).disable("reference");
// The server itself links to the admin page, while no model is set up.
parser.validateLink = (url) => /^(https?:\/\/|mailto:|\/admin#\w+$)/i.test(url);
parser.block.ruler.before("fence", "maths", blockMaths, { alt: ["paragraph", "blockquote", "list"] });
parser.inline.ruler.before("escape", "maths", inlineMaths);

// A bare address would otherwise swallow the citation or the Chinese sentence that follows it.
const AFTER_ADDRESS = /\[\d[\d, ]*\]|[\u3000-\u303f\uff00-\uffef“”]/;
const matchAtStart = parser.linkify.matchAtStart.bind(parser.linkify);
parser.linkify.matchAtStart = (text) => matchAtStart(matchAtStart(text)?.raw.split(AFTER_ADDRESS)[0] ?? "");

// CommonMark wants a space beside punctuation, and Chinese has none: `**注意：**请` would keep its stars.
parser.inline.State = class extends parser.inline.State {
  override scanDelims(start: number, canSplitWord: boolean) {
    const run = super.scanDelims(start, canSplitWord);
    const before = this.src[start - 1] ?? " ";
    const after = this.src[start + run.length] ?? " ";
    if (!canSplitWord || run.length < 2 || !CJK.test(before + after)) return run;
    return { ...run, can_open: /\S/.test(after), can_close: /\S/.test(before) };
  }
};

// A table cell is one line, so models break it with <br>.
parser.core.ruler.before("inline", "cell_breaks", ({ tokens }) => {
  for (const [at, token] of tokens.entries()) {
    if (tokens[at - 1]?.type !== "td_open") continue;
    token.content = token.content.replace(/(`[^`]*`)|<br ?\/?>/gi, (_, code) => code ?? "\n");
  }
});

export interface Block {
  /** Where its first line starts in the text. */
  start: number;
  tokens: Token[];
}

/** The top-level blocks of `text` from the offset `from` on. */
export function parseBlocks(text: string, from: number): Block[] {
  const source = text.slice(from);
  const lineStarts = [0, ...Array.from(source.matchAll(/\r\n?|\n/g), (end) => end.index + end[0].length)];
  const blocks: Block[] = [];
  for (const token of parser.parse(source, {})) {
    if (token.level === 0 && token.map) blocks.push({ start: from + (lineStarts[token.map[0]] ?? 0), tokens: [] });
    blocks.at(-1)?.tokens.push(token);
  }
  return blocks;
}
