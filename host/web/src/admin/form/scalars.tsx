import { useState } from "preact/hooks";
import { strings } from "../../shared/locale";
import { equal, type Value } from "../settings/json";
import type { FieldState } from "./context";
import { type FieldProps, Frame } from "./Frame";

const t = strings({
  off: ["Off", "关闭"],
  none: ["None", "无"],
  choose: ["Choose…", "请选择…"],
  reset: ["Reset to default", "恢复默认"],
});

/** For a control that shows its default as a value: going back to the default writes nothing new. */
function choose({ draft, path, shape }: FieldState, value: Value): void {
  draft.set(path, equal(value, shape.default) && !equal(value, draft.getSaved(path)) ? undefined : value);
}

/** Keeps the text as it was typed, such as `0.` or `1,000`, for as long as it means the field's value. */
function useText(field: FieldState, parse: (text: string) => Value, format: (value: Value) => string) {
  const [typed, setTyped] = useState<string>();
  // An emptied row stays where it is; an emptied field of a record goes back to its default.
  const empty = field.draft.shape(field.path.slice(0, -1))?.properties ? undefined : "";
  const meaning = (text: string) => (text.trim() ? parse(text) : empty);
  return {
    value: typed !== undefined && equal(meaning(typed), field.value) ? typed : format(field.value),
    onInput({ currentTarget }: { currentTarget: { value: string } }) {
      setTyped(currentTarget.value);
      field.draft.set(field.path, meaning(currentTarget.value));
    },
  };
}

/** Takes full-width digits and separators of thousands. Anything else stays text, for the server to refuse. */
export function parseNumber(text: string): number | string {
  const plain = text.normalize("NFKC").replaceAll("。", ".").trim();
  const digits = /^-?[1-9]\d{0,2}([, _]\d{3})+$/.test(plain) ? plain.replace(/[, _]/g, "") : plain;
  return digits && Number.isFinite(Number(digits)) ? Number(digits) : text;
}

export function Line({ field, rowLabel }: FieldProps) {
  const { draft, path, shape, hint, value } = field;
  const isNumber = shape.type !== "string";
  // Spaces around a name or an address come from pasting; in free text, such as a prefix, they are meant.
  const isName = Boolean(shape.pattern || shape.minLength);
  const text = useText(
    field,
    isNumber ? parseNumber : (text) => (isName ? text.trim() : text),
    (value) => `${value ?? ""}`,
  );
  // An empty field means the default, so null needs a control of its own where the default is something else.
  const canBeOff = shape.isNullable && shape.default !== null && shape.default !== undefined;
  const isOff = canBeOff && value === null;
  const offLabel = hint.nullLabel ?? t.off;
  const off = canBeOff && (
    <label class="inline-check">
      <input type="checkbox" checked={isOff} onChange={() => draft.set(path, isOff ? undefined : null)} />
      {offLabel}
    </label>
  );
  return (
    <Frame field={field} rowLabel={rowLabel} aside={off} layout={shape.format === "uri" ? "wide" : undefined}>
      {(control) => (
        <input
          {...control}
          {...text}
          type="text"
          inputMode={shape.format === "uri" ? "url" : isNumber ? "decimal" : "text"}
          placeholder={isOff ? offLabel : shape.default?.toLocaleString("en", { maximumFractionDigits: 20 })}
          aria-required={shape.isRequired}
          disabled={isOff}
          autocomplete="off"
          autocapitalize="none"
          spellcheck={false}
        />
      )}
    </Frame>
  );
}

export function Paragraphs({ field, rowLabel }: FieldProps) {
  const { draft, path, shape, value } = field;
  const reset = Boolean(shape.default) && value !== undefined && (
    <button type="button" class="link" onClick={() => draft.set(path, undefined)}>
      {t.reset}
    </button>
  );
  return (
    <Frame field={field} rowLabel={rowLabel} layout="wide" aside={reset}>
      {(control) => (
        <textarea
          {...control}
          value={`${draft.getOrDefault(path) ?? ""}`}
          onInput={({ currentTarget }) => choose(field, currentTarget.value || (shape.default === null ? null : ""))}
        />
      )}
    </Frame>
  );
}

export function Check({ field, rowLabel }: FieldProps) {
  const isOn = field.draft.getOrDefault(field.path) === true;
  return (
    <Frame field={field} rowLabel={rowLabel} layout="check">
      {(control) => <input {...control} type="checkbox" checked={isOn} onChange={() => choose(field, !isOn)} />}
    </Frame>
  );
}

export function Choice({ field, rowLabel }: FieldProps) {
  const { draft, path, shape, hint } = field;
  const current = draft.getOrDefault(path);
  const offered = hint.choices ?? shape.enum ?? [true, false];
  const options = [...new Set<Value>([...(shape.isNullable ? [null] : []), ...offered, current])];
  return (
    <Frame field={field} rowLabel={rowLabel}>
      {(control) => (
        <select
          {...control}
          value={options.indexOf(current)}
          onChange={({ currentTarget }) => choose(field, options[Number(currentTarget.value)])}
        >
          {options.map((option, at) => (
            <option key={`${option}`} value={at}>
              {option === null ? t.none : `${option ?? ""}` || t.choose}
            </option>
          ))}
        </select>
      )}
    </Frame>
  );
}

function parseJson(text: string): Value {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** For a union, a tuple or anything else that has no better control. */
export function RawJson({ field, rowLabel }: FieldProps) {
  const format = (value: Value) => (value === "" ? "" : (JSON.stringify(value, null, 2) ?? ""));
  const text = useText(field, parseJson, format);
  return (
    <Frame field={field} rowLabel={rowLabel} layout="wide" aside={<span class="badge">JSON</span>}>
      {(control) => (
        <textarea {...control} {...text} class="mono" placeholder={format(field.shape.default)} spellcheck={false} />
      )}
    </Frame>
  );
}
