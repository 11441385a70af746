const GAP = 6;

/** Puts a fixed element under its anchor, or above it where there is no room, and keeps it on screen. */
export function place(element: HTMLElement, anchor: Element): void {
  const { top, bottom, left } = anchor.getBoundingClientRect();
  const { offsetWidth: width, offsetHeight: height } = element;
  const fitsBelow = bottom + height + 2 * GAP <= innerHeight;
  element.style.top = `${Math.max(GAP, fitsBelow ? bottom + GAP : top - height - GAP)}px`;
  element.style.left = `${Math.max(GAP, Math.min(left, innerWidth - width - GAP))}px`;
}
