import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

interface FoldProps {
  summary: ComponentChildren;
  quiet?: boolean;
  /** Opens it, as when it holds an error. */
  forced?: boolean;
  children: ComponentChildren;
}

/** Renders its content only while open, so a schema may refer to itself. */
export function Fold({ summary, quiet, forced, children }: FoldProps) {
  const [opened, setOpened] = useState(false);
  const isOpen = opened || forced;
  return (
    <details
      class={quiet ? "fold quiet" : "fold"}
      open={isOpen}
      onToggle={(event) => setOpened(event.currentTarget.open)}
    >
      <summary>{summary}</summary>
      {isOpen && <div class="stack">{children}</div>}
    </details>
  );
}
