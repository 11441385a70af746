import type { ComponentChildren } from "preact";
import { Icon } from "../shared/Icon";
import { Snippet } from "./Snippet";
import { type Citation, opened, placeOf } from "./source";

interface PassageCardProps {
  passage: Citation;
  query: string;
  children?: ComponentChildren;
}

export function PassageCard({ passage, query, children }: PassageCardProps) {
  return (
    <div class="passage-card">
      <button type="button" class="row" onClick={() => (opened.value = { source: { ...passage } })}>
        <Icon name="file" />
        <strong class="ellipsis">{passage.fileName}</strong>
        <span class="muted ellipsis">{placeOf(passage)}</span>
      </button>
      <Snippet text={passage.text} query={query} />
      {children}
    </div>
  );
}
