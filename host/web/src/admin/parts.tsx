import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { Icon } from "../shared/Icon";
import type { Listing } from "../shared/Listing";
import { Pending } from "../shared/Pending";
import { common } from "../shared/strings";
import { report } from "../shared/Toasts";
import { type Request, useRequest } from "./requests";

interface PanelProps {
  title: string;
  intro?: string;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function Screen({ title, intro, actions, children }: PanelProps) {
  useEffect(() => {
    document.title = `${title} · Citewell`;
  }, [title]);
  return (
    <>
      <header class="heading">
        <div>
          <h1>{title}</h1>
          {intro && <p class="muted">{intro}</p>}
        </div>
        {actions}
      </header>
      {children}
    </>
  );
}

export function Panel({ title, intro, actions, children }: PanelProps) {
  return (
    <section class="card stack">
      <header class="heading">
        <div>
          <h2>{title}</h2>
          {intro && <p class="muted">{intro}</p>}
        </div>
        {actions}
      </header>
      {children}
    </section>
  );
}

export function Problem({ children }: { children: ComponentChildren }) {
  return (
    <div class="notice danger" role="alert">
      <Icon name="alert" />
      {children}
    </div>
  );
}

export function Loaded<T>({ from, children }: { from: Request<T>; children: (data: T) => ComponentChildren }) {
  if (from.data !== undefined) return <>{children(from.data)}</>;
  if (!from.problem) return <Pending />;
  return (
    <Problem>
      <span class="grow">{from.problem}</span>
      <button type="button" class="button small" onClick={from.run}>
        {common.retry}
      </button>
    </Problem>
  );
}

export function ShowMore({ of }: { of: Pick<Listing<unknown>, "next" | "loadMore"> }) {
  const more = useRequest(() => of.loadMore().catch(report));
  return of.next.value ? <RequestButton request={more} label={common.showMore} /> : null;
}

export function RequestButton({
  request,
  label,
  small,
}: {
  request: Request<unknown>;
  label: string;
  small?: boolean;
}) {
  return (
    <button
      type="button"
      class={small ? "button small" : "button"}
      aria-disabled={request.busy}
      onClick={() => request.busy || request.run()}
    >
      {request.busy && <span class="spinner" />}
      {label}
    </button>
  );
}

interface SegmentsProps<T> {
  label: string;
  options: [value: T, label: string][];
  value: T;
  onChange: (value: T) => void;
}

export function Segments<T>({ label, options, value, onChange }: SegmentsProps<T>) {
  return (
    <fieldset class="segments" aria-label={label}>
      {options.map(([option, text]) => (
        <button key={text} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {text}
        </button>
      ))}
    </fieldset>
  );
}

export const DATE_AND_TIME = { dateStyle: "medium", timeStyle: "short" } as const;
