/** Reads and writes a section's value through its JSON Schema. */

import { childOf, equal, isRecord, type Json, type JsonRecord, type Path, type Value } from "./json";

export interface Schema {
  type?: string;
  format?: string;
  title?: string;
  description?: string;
  default?: Json;
  enum?: Json[];
  minimum?: number;
  maximum?: number;
  exclusiveMinimum?: number;
  exclusiveMaximum?: number;
  minLength?: number;
  pattern?: string;
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: Schema | boolean;
  items?: Schema | false;
  anyOf?: Schema[];
  $ref?: string;
  $defs?: Record<string, Schema>;
  "x-title-zh"?: string;
  "x-description-zh"?: string;
  "x-presets"?: JsonRecord[];
}

/** One field's schema, with its reference followed and `null` taken out of its union. */
export interface Shape extends Schema {
  isNullable?: boolean;
  isRequired?: boolean;
}

function resolve(schema: Schema, $defs: Schema["$defs"]): Shape {
  const { $ref, anyOf, ...own } = schema;
  if ($ref) {
    // A record's own title and description are the name and docstring of its class.
    const { title: _, description: __, ...record } = $defs?.[$ref.replace("#/$defs/", "")] ?? {};
    return { ...record, ...own, $defs };
  }
  const [only, ...others] = anyOf?.filter(({ type }) => type !== "null") ?? [];
  if (only && !others.length) return { ...resolve(only, $defs), ...own, isNullable: true };
  return { ...schema, $defs };
}

export function childShape(shape: Shape, key: string | number): Shape | undefined {
  const child = typeof key === "number" ? shape.items : (shape.properties?.[key] ?? shape.additionalProperties);
  if (typeof child !== "object") return undefined;
  return { ...resolve(child, shape.$defs), isRequired: !shape.properties || shape.required?.includes(`${key}`) };
}

export function shapeAt(root: Shape, path: Path): Shape | undefined {
  return path.reduce<Shape | undefined>((shape, key) => shape && childShape(shape, key), root);
}

/** What a new row, or a new entry of a dictionary, starts as. */
export function blankOf(shape: Shape): Json {
  const blanks: JsonRecord = { object: {}, array: [], boolean: false };
  return shape.enum?.[0] ?? blanks[shape.type ?? ""] ?? "";
}

/** A schema spells out every field of a default record; whoever edits one field should not write them all. */
function withoutDefaults(value: Json, shape: Shape = {}): Json {
  if (Array.isArray(value)) return value.map((item, at) => withoutDefaults(item, childShape(shape, at)));
  if (!isRecord(value)) return value;
  const stated = Object.entries(value).filter(([key, item]) => !equal(item, childShape(shape, key)?.default));
  return Object.fromEntries(stated.map(([key, item]) => [key, withoutDefaults(item, childShape(shape, key))]));
}

/** A list or record that is not written is shown as its default, and edits start from that. */
function opened(value: Value, shape: Shape): Value {
  const hasDefault = typeof shape.default === "object" && shape.default !== null;
  return value === undefined && hasDefault ? withoutDefaults(shape.default as Json, shape) : value;
}

export function read(value: Value, shape: Shape, [key, ...rest]: Path): Value {
  const here = opened(value, shape);
  return key === undefined ? here : read(childOf(here, key), childShape(shape, key) ?? {}, rest);
}

/** A copy with one field set. A list or record that ends up as its default is no longer written, unless `saved` has it. */
export function write(value: Value, saved: Value, shape: Shape, [key, ...rest]: Path, field: Value): Value {
  let next = field;
  if (key !== undefined) {
    const here = opened(value, shape);
    const child = write(childOf(here, key), childOf(saved, key), childShape(shape, key) ?? {}, rest, field);
    if (typeof key === "number") {
      next = Object.assign([...(Array.isArray(here) ? here : [])], { [key]: child ?? null });
    } else {
      next = { ...(isRecord(here) && here), [key]: child ?? null };
      if (child === undefined) delete next[key];
    }
  }
  if (shape.isRequired || typeof next !== "object" || next === null || equal(next, saved)) return next;
  return equal(next, opened(undefined, shape) ?? blankOf(shape)) ? undefined : next;
}

/** The names of the credentials that a value relies on. */
export function credentialsIn(value: Value, shape: Shape): string[] {
  const inForce = value === undefined ? shape.default : value;
  if (typeof inForce === "string") return shape.format === "credential" ? [inForce] : [];
  if (typeof inForce !== "object" || !inForce) return [];
  const keys = Array.isArray(inForce) ? [...inForce.keys()] : Object.keys(shape.properties ?? inForce);
  return keys.flatMap((key) => credentialsIn(childOf(inForce, key), childShape(shape, key) ?? {}));
}
