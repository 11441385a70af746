export type Json = null | boolean | number | string | Json[] | JsonRecord;
export type JsonRecord = { [key: string]: Json };
/** `undefined` is a field that is not written, and so has its default. */
export type Value = Json | undefined;
export type Path = (string | number)[];

export function isRecord(value: unknown): value is JsonRecord {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function keysOf(...values: unknown[]): string[] {
  return [...new Set(values.flatMap((value) => (isRecord(value) ? Object.keys(value) : [])))];
}

export function childOf(value: Value, key: string | number): Value {
  return typeof value === "object" && value && Object.hasOwn(value, key) ? (value as JsonRecord)[key] : undefined;
}

export function equal(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a) && Array.isArray(b)) return a.length === b.length && a.every((item, at) => equal(item, b[at]));
  return isRecord(a) && isRecord(b) && keysOf(a, b).every((key) => equal(a[key], b[key]));
}

/** `["models", 0, "id"]` as `models[0].id`, which is how the server names a field. */
export function formatPath(path: Path): string {
  return path.map((key, at) => (typeof key === "number" ? `[${key}]` : at ? `.${key}` : key)).join("");
}

export function parsePath(text: string): Path {
  return [...text.matchAll(/\[(\d+)\]|[^.[\]]+/g)].map(([key, index]) => (index ? Number(index) : key));
}

export function startsWith(path: Path, prefix: Path): boolean {
  return prefix.every((key, at) => key === path[at]);
}

export interface Change {
  path: Path;
  before: Value;
  after: Value;
}

/** The scalars that differ. */
export function changes(before: Value, after: Value, path: Path = []): Change[] {
  if (equal(before, after)) return [];
  const sides = [before, after].filter((side) => side !== undefined);
  const keys: Path = sides.every(Array.isArray)
    ? [...Array(Math.max(...sides.map((side) => side.length))).keys()]
    : keysOf(...(sides.every(isRecord) ? sides : []));
  if (!keys.length) return [{ path, before, after }];
  return keys.flatMap((key) => changes(childOf(before, key), childOf(after, key), [...path, key]));
}
