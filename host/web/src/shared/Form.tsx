import type { ComponentChildren, ComponentProps } from "preact";
import { useState } from "preact/hooks";
import { messageOf } from "./api";
import { common } from "./strings";

export function Field({ label, ...input }: ComponentProps<"input"> & { label: string }) {
  return (
    <label class="field">
      <span>{label}</span>
      <input {...input} />
    </label>
  );
}

export interface FormProps {
  /** The submit button's label. */
  action: string;
  danger?: boolean;
  /** Gets the named fields. What it throws is shown in the form. */
  onSubmit: (values: Record<string, string>) => unknown;
  onCancel?: () => void;
  children?: ComponentChildren;
}

export function Form({ action, danger, onSubmit, onCancel, children }: FormProps) {
  const [busy, setBusy] = useState(false);
  const [problem, setProblem] = useState("");

  async function submit(event: Event) {
    event.preventDefault();
    if (busy) return;
    setBusy(true);
    setProblem("");
    try {
      await onSubmit(Object.fromEntries(new FormData(event.target as HTMLFormElement)) as Record<string, string>);
    } catch (error) {
      setProblem(messageOf(error));
    }
    setBusy(false);
  }

  return (
    <form class="stack" onSubmit={submit}>
      {children}
      {problem && (
        <p class="notice danger" role="alert">
          {problem}
        </p>
      )}
      <div class="form-actions">
        {onCancel && (
          <button type="button" class="button" onClick={onCancel}>
            {common.cancel}
          </button>
        )}
        <button type="submit" class={`button ${danger ? "danger" : "primary"}`} aria-disabled={busy}>
          {action}
        </button>
      </div>
    </form>
  );
}
