import { useLayoutEffect, useRef } from "preact/hooks";
import { lazy } from "../shared/lazy";

const typesetter = lazy(async () => (await Promise.all([import("katex"), import("katex/dist/katex.min.css")]))[0]);

export function Formula({ source, display }: { source: string; display: boolean }) {
  const katex = typesetter();
  const element = useRef<HTMLSpanElement>(null);
  useLayoutEffect(() => {
    const target = element.current as HTMLElement;
    target.textContent = source;
    try {
      katex?.render(source, target, { displayMode: display, strict: "ignore", maxSize: 20 });
    } catch {
      // It is half written, or wrong.
      target.textContent = source;
    }
  }, [katex, source, display]);
  return <span ref={element} class={display ? "formula display" : "formula"} />;
}
