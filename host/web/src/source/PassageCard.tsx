import type { ComponentChildren } from "preact";
import { Icon } from "../shared/Icon";
import { Excerpt } from "./Excerpt";
import { type Citation, opened, placeOf } from "./source";

export function PassageCard({ passage, children }: { passage: Citation; children?: ComponentChildren }) {
  return (
    <div class="passage-card">
      <button type="button" class="row" onClick={() => (opened.value = { source: { ...passage } })}>
        <Icon name="file" />
        <strong class="ellipsis">{passage.fileName}</strong>
        <span class="muted ellipsis">{placeOf(passage)}</span>
      </button>
      <Excerpt text={passage.text} />
      {children}
    </div>
  );
}
