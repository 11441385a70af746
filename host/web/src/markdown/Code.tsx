import { useMemo } from "preact/hooks";
import { CopyButton } from "../shared/CopyButton";
import { lazy } from "../shared/lazy";

const LONGEST_HIGHLIGHTED = 20_000;
const highlighter = lazy(async () => (await import("highlight.js/lib/common")).default);

export function Code({ source, language }: { source: string; language: string }) {
  const hljs = language && source.length <= LONGEST_HIGHLIGHTED ? highlighter() : undefined;
  const html = useMemo(
    () => hljs?.getLanguage(language) && hljs.highlight(source, { language }).value,
    [hljs, source, language],
  );
  return (
    <div class="code">
      <div class="code-bar">
        <span class="ellipsis">{language}</span>
        <CopyButton text={source} />
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: long lines must scroll by keyboard */}
      <pre tabIndex={0}>
        {/* highlight.js escapes the source, and adds only spans */}
        {html ? <code key="coloured" dangerouslySetInnerHTML={{ __html: html }} /> : <code>{source}</code>}
      </pre>
    </div>
  );
}
