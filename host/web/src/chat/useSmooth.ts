import { useLayoutEffect, useState } from "preact/hooks";

/** Each frame shows this share of what is waiting, so bursts read as an even flow and the lag stays short. */
const SHARE = 1 / 8;
const stillness = matchMedia("(prefers-reduced-motion: reduce)");

/** A growing text, revealed frame by frame. */
export function useSmooth(text: string, growing: boolean): string {
  const [length, setLength] = useState(text.length);
  useLayoutEffect(() => {
    if (!growing || length >= text.length) return;
    const step = Math.ceil((text.length - length) * (stillness.matches ? 1 : SHARE));
    const frame = requestAnimationFrame(() => setLength(length + step));
    return () => cancelAnimationFrame(frame);
  }, [text, length, growing]);
  return growing ? text.slice(0, length).replace(/[\ud800-\udbff]$/, "") : text;
}
