/** `[1]`, `[1, 2]`, `[1-3]` and `[^1]`, and the same as Chinese writes them: `【1、2】`. */
const MARKER = /([[【［]\^?\d{1,4}(?:\s?[,，、;；–-]\s?\d{1,4})*[\]】］])/;
const OPEN_MARKER = /[[【［][\^\d\s,，、;；–-]{0,20}$/;
const LONGEST_RANGE = 20;

/** Prose as its plain runs and its cited numbers. A number with no passage behind it stays text. */
export function splitMarkers(text: string, isKnown: (number: number) => boolean): (string | number)[] {
  return text.split(MARKER).flatMap((part, at): (string | number)[] => {
    const numbers = at % 2 ? numbersIn(part) : [];
    return numbers.some(isKnown) ? numbers.map((number) => (isKnown(number) ? number : `[${number}]`)) : [part];
  });
}

function numbersIn(marker: string): number[] {
  return [...marker.matchAll(/(\d+)(?:\s?[–-]\s?(\d+))?/g)].flatMap(([, from, to = from]) => {
    const count = Number(to) - Number(from) + 1;
    return count > LONGEST_RANGE ? [] : Array.from({ length: count }, (_, step) => Number(from) + step);
  });
}

/** Holds back a marker whose end has not arrived, which would flicker as text first. */
export function withoutOpenMarker(text: string): string {
  return text.replace(OPEN_MARKER, "");
}
