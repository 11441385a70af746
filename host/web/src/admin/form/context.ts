import { type ComponentChild, createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Draft } from "../settings/draft";
import { formatPath, type Path } from "../settings/json";
import type { Shape } from "../settings/schema";

/** What a page knows about a field and its schema does not. */
export interface Hint {
  label?: string;
  /** What null means, where "Off" would be unclear. */
  nullLabel?: string;
  /** The only values on offer. */
  choices?: string[];
  /** Of a record's fields, those that are not folded away. */
  upFront?: string[];
  /** Shown at the end of a record or a list. */
  footer?: (path: Path) => ComponentChild;
}

/** Keyed by path without its indexes, such as `models[].id`. */
export type Hints = Record<string, Hint>;

export const FormContext = createContext(undefined as unknown as { draft: Draft; hints: Hints });

export function useField(path: Path) {
  const { draft, hints } = useContext(FormContext);
  const shape: Shape = draft.shape(path) ?? {};
  const hint: Hint = hints[formatPath(path).replace(/\[\d+\]/g, "[]")] ?? {};
  return { draft, path, shape, hint, value: draft.get(path) };
}

export type FieldState = ReturnType<typeof useField>;
