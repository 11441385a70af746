import { signal } from "@preact/signals";
import { messageOf } from "./api";

const toasts = signal<{ text: string; tone: string }[]>([]);

export function toast(text: string, tone: "success" | "danger" = "success"): void {
  const entry = { text, tone };
  toasts.value = [...toasts.peek().filter((other) => other.text !== text), entry];
  const dismiss = () => {
    toasts.value = toasts.value.filter((other) => other !== entry);
  };
  setTimeout(dismiss, tone === "danger" ? 8000 : 3000);
}

/** For `.catch(report)`, where an action has no better place for its failure. */
export function report(error: unknown): void {
  toast(messageOf(error), "danger");
}

export function Toasts() {
  return (
    <div class="toasts" aria-live="polite">
      {toasts.value.map(({ text, tone }) => (
        <p key={text} class={`notice ${tone}`}>
          {text}
        </p>
      ))}
    </div>
  );
}
