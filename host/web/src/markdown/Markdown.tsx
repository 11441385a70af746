import type { Token } from "markdown-it";
import { type ComponentChild, type ComponentType, Fragment, h } from "preact";
import { useRef } from "preact/hooks";
import { Code } from "./Code";
import { Formula } from "./Formula";
import { parseBlocks } from "./parse";
import "./markdown.css";

type Prose = ComponentType<{ text: string }>;

interface MarkdownProps {
  text: string;
  /** Shows each run of ordinary text: whatever is outside code, maths and links. */
  Prose: Prose;
}

/**
 * Tokens become elements directly, so nothing that a model writes is ever parsed as HTML. As the text grows, only its
 * last two blocks are read again: the last may yet turn out to belong to the one before.
 */
export function Markdown({ text, Prose }: MarkdownProps) {
  const shown = useRef({ text: "", blocks: [] as { start: number; view: ComponentChild }[] });
  if (text !== shown.current.text) {
    const blocks = text.startsWith(shown.current.text) ? shown.current.blocks : [];
    const settled = blocks.slice(0, -2);
    const fresh = parseBlocks(text, settled.length && (blocks[settled.length]?.start ?? 0));
    const views = fresh.map(({ start, tokens }) => ({ start, view: h(Fragment, null, ...toViews(tokens, Prose)) }));
    shown.current = { text, blocks: [...settled, ...views] };
  }
  return <div class="markdown">{shown.current.blocks.map((block) => block.view)}</div>;
}

function toViews(tokens: Token[], Prose: Prose): ComponentChild[] {
  const root: ComponentChild[] = [];
  const open: { token: Token; children: ComponentChild[] }[] = [];
  for (const token of tokens) {
    if (token.nesting === 1) {
      open.push({ token, children: [] });
      continue;
    }
    const closed = token.nesting === -1 && open.pop();
    const inLink = open.some((outer) => outer.token.tag === "a");
    const view = closed ? branch(closed.token, closed.children) : leaf(token, inLink ? Plain : Prose);
    (open.at(-1)?.children ?? root).push(view);
  }
  return root;
}

const Plain: Prose = ({ text }) => <>{text}</>;

function branch(token: Token, children: ComponentChild[]): ComponentChild {
  if (token.hidden) return children;
  switch (token.tag) {
    case "a":
      return h("a", { href: `${token.attrGet("href")}`, target: "_blank", rel: "noopener noreferrer" }, children);
    case "table":
      return h("div", { class: "table-scroll", tabIndex: 0 }, <table>{children}</table>);
    default:
      return h(token.tag, Object.fromEntries(token.attrs ?? []), children);
  }
}

function leaf(token: Token, Prose: Prose): ComponentChild {
  switch (token.type) {
    case "inline":
      return toViews(token.children ?? [], Prose);
    case "softbreak":
    case "hardbreak":
    case "hr":
      return h(token.tag, null);
    case "code_inline":
      return <code>{token.content}</code>;
    case "code_block":
    case "fence":
      return <Code source={token.content.replace(/\n$/, "")} language={token.info.trim().split(/\s/)[0] ?? ""} />;
    case "maths":
    case "maths_display":
      return <Formula source={token.content} display={token.type === "maths_display"} />;
    case "image":
      // Fetching it would hand its address, and whatever a poisoned document put there, to another server.
      return `![${token.content}](${token.attrGet("src")})`;
    default:
      return <Prose text={token.content} />;
  }
}
