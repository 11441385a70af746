import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Icon } from "../shared/Icon";
import { report } from "../shared/Toasts";
import { droppedFiles } from "./files";

interface DropZoneProps {
  class: string;
  hint: string;
  onFiles: (files: File[]) => void;
  children: ComponentChildren;
}

export function DropZone({ class: style, hint, onFiles, children }: DropZoneProps) {
  const [over, setOver] = useState(false);

  function onDragOver(event: DragEvent) {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    setOver(true);
  }

  function onDrop(event: DragEvent) {
    setOver(false);
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    droppedFiles(event.dataTransfer).then(onFiles, report);
  }

  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: each zone also has a button that picks files
    <div class={`drop-zone ${style}`} onDragOver={onDragOver} onDragLeave={() => setOver(false)} onDrop={onDrop}>
      {children}
      {over && (
        <p class="drop-hint">
          <Icon name="upload" />
          {hint}
        </p>
      )}
    </div>
  );
}
