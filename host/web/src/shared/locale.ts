import { stored } from "./stored";

export type Locale = "en" | "zh";

export const locale = stored<Locale>("locale", navigator.language.startsWith("zh") ? "zh" : "en");

locale.subscribe((value) => {
  document.documentElement.lang = value === "zh" ? "zh-CN" : "en";
});

type Phrase = string | ((...values: never[]) => string);
type Phrases = Record<string, readonly [english: Phrase, chinese: Phrase]>;

/** Turns `{save: ["Save", "保存"]}` into `t.save`. A component that reads one follows the language. */
export function strings<T extends Phrases>(phrases: T): { readonly [K in keyof T]: T[K][number] } {
  const current = {};
  for (const [name, [english, chinese]] of Object.entries(phrases)) {
    Object.defineProperty(current, name, { get: () => (locale.value === "zh" ? chinese : english) });
  }
  return current as never;
}

export function formatNumber(value: number, options?: Intl.NumberFormatOptions): string {
  return value.toLocaleString(locale.value, options);
}

export function formatDate(iso: string, options: Intl.DateTimeFormatOptions = { dateStyle: "medium" }): string {
  return new Date(iso).toLocaleString(locale.value, options);
}
