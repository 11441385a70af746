import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { FieldState } from "./context";
import { errorOf, helpOf, labelOf } from "./wording";

export interface FieldProps {
  field: FieldState;
  /** Given for a row of a list, whose label is read out but not shown. */
  rowLabel?: string;
}

interface ControlProps {
  id: string;
  "aria-describedby": string;
  "aria-invalid": boolean;
}

interface FrameProps extends FieldProps {
  layout?: "wide" | "check";
  /** Beside the label. */
  aside?: ComponentChildren;
  children: (control: ControlProps) => ComponentChildren;
}

// Not `useId`, which starts again in each of the roots that make up a plugin's page.
let lastId = 0;

/** A control with its label, help and error. */
export function Frame({ field, rowLabel, layout, aside, children }: FrameProps) {
  const id = useMemo(() => `setting-${++lastId}`, []);
  return (
    <div class={`setting ${layout ?? ""}`}>
      <div class={rowLabel ? "visually-hidden" : "setting-label"}>
        <label for={id}>{rowLabel ?? labelOf(field)}</label>
        {aside}
      </div>
      {children({ id, "aria-describedby": `${id}-notes`, "aria-invalid": Boolean(errorOf(field)) })}
      <Notes id={`${id}-notes`} field={field} />
    </div>
  );
}

/** The help and the error. An error brings the focus to its field. */
export function Notes({ id, field }: { id?: string; field: FieldState }) {
  const notes = useRef<HTMLDivElement>(null);
  const [help, error] = [helpOf(field), errorOf(field)];
  useLayoutEffect(() => {
    if (!error) return;
    const around = notes.current?.parentElement;
    around?.querySelector<HTMLElement>("[aria-invalid=true]")?.focus({ preventScroll: true });
    notes.current?.scrollIntoView({ block: "center" });
  }, [Boolean(error)]);
  return (
    <div id={id} ref={notes} class="setting-notes">
      {error && <p class="error">{error}</p>}
      {help && <p class="help">{help}</p>}
    </div>
  );
}
