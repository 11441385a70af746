/** The label, help and error of a field, in the reader's language. */

import { formatNumber, locale, strings } from "../../shared/locale";
import { equal } from "../settings/json";
import type { FieldState } from "./context";
import { known } from "./labels";

const t = strings({
  required: ["This is required.", "此项必填。"],
  integer: ["Enter a whole number.", "请输入整数。"],
  number: ["Enter a number.", "请输入数字。"],
  minimum: [(n: string) => `Enter ${n} or more.`, (n: string) => `不能小于 ${n}。`],
  maximum: [(n: string) => `Enter ${n} or less.`, (n: string) => `不能大于 ${n}。`],
  exclusiveMinimum: [(n: string) => `Enter more than ${n}.`, (n: string) => `必须大于 ${n}。`],
  exclusiveMaximum: [(n: string) => `Enter less than ${n}.`, (n: string) => `必须小于 ${n}。`],
  uri: [
    "Enter an address that starts with http:// or https://, with no password or query in it.",
    "请输入以 http:// 或 https:// 开头的地址，不要包含密码或查询参数。",
  ],
});

export function labelOf({ path, shape, hint }: FieldState): string {
  const key = `${path.at(-1)}`;
  const title = (locale.value === "zh" && shape["x-title-zh"]) || shape.title;
  const name = shape.format === "credential" ? key.replace(/Env$/, "") : key;
  const words = name.replace(/(?<=[a-z\d])[A-Z](?![A-Z])/g, (letter) => ` ${letter.toLowerCase()}`);
  const spelledOut = words.replace(/([a-z])([A-Z])/g, "$1 $2").replace(/^./, (letter) => letter.toUpperCase());
  return hint.label ?? title ?? (Object.hasOwn(known, key) ? (known[key] as string) : spelledOut);
}

export function helpOf(field: FieldState): string | undefined {
  const help = (locale.value === "zh" && field.shape["x-description-zh"]) || field.shape.description;
  return help === labelOf(field) ? undefined : help;
}

/** Why the server refused this field. Where the schema shows the cause, it is put in plainer words. */
export function errorOf(field: FieldState): string | undefined {
  const refusal = field.draft.refusal.value;
  return refusal && equal(refusal.path, field.path) ? (explain(field) ?? refusal.message) : undefined;
}

function explain({ shape, value }: FieldState): string | undefined {
  if (value === undefined || value === "") return shape.isRequired ? t.required : undefined;
  if (value === null) return undefined;
  if (shape.format === "uri" && !/^https?:\/\/[^\s?#@]+$/.test(`${value}`)) return t.uri;
  if (shape.type === "integer" && !Number.isInteger(value)) return t.integer;
  if (typeof value !== "number") return shape.type === "number" ? t.number : undefined;
  const broken = {
    minimum: (bound: number) => value < bound,
    maximum: (bound: number) => value > bound,
    exclusiveMinimum: (bound: number) => value <= bound,
    exclusiveMaximum: (bound: number) => value >= bound,
  };
  for (const name of Object.keys(broken) as (keyof typeof broken)[]) {
    const bound = shape[name];
    if (bound !== undefined && broken[name](bound)) return t[name](formatNumber(bound));
  }
  return undefined;
}
