/** A form for any part of a section, generated from its schema. */

import { strings } from "../../shared/locale";
import { type Path, startsWith } from "../settings/json";
import { Credential } from "./Credential";
import { type FieldState, useField } from "./context";
import { Dictionary } from "./Dictionary";
import { Fold } from "./Fold";
import { type FieldProps, Notes } from "./Frame";
import { List } from "./List";
import { Check, Choice, Line, Paragraphs, RawJson } from "./scalars";
import { labelOf } from "./wording";

const t = strings({ more: ["More settings", "更多设置"] });

/** A row with more fields than this shows only the first few. */
const LONG_ROW = 6;
const FIRST_FEW = 4;

function controlFor({ shape, hint }: FieldState) {
  if (shape.enum || hint.choices) return Choice;
  if (shape.format === "credential") return Credential;
  if (shape.format === "textarea") return Paragraphs;
  if (shape.type === "boolean") return shape.isNullable ? Choice : Check;
  if (["string", "integer", "number"].includes(shape.type ?? "")) return Line;
  if (shape.items) return List;
  if (shape.properties) return Group;
  return typeof shape.additionalProperties === "object" ? Dictionary : RawJson;
}

export function Field({ path, rowLabel }: { path: Path; rowLabel?: string }) {
  const field = useField(path);
  const Control = controlFor(field);
  return <Control field={field} rowLabel={rowLabel} />;
}

function Group({ field, rowLabel }: FieldProps) {
  const { draft, path, shape, hint } = field;
  const holdsError = (place: Path) => Boolean(draft.refusal.value && startsWith(draft.refusal.value.path, place));
  const keys = draft.fieldsOf(path);
  const isLongRow = rowLabel && keys.length > LONG_ROW;
  const upFront =
    hint.upFront ?? keys.filter((key, at) => !isLongRow || at < FIRST_FEW || shape.required?.includes(key));
  const folded = keys.filter((key) => !upFront.includes(key));
  const grid = (names: string[]) => (
    <div class="settings">
      {names.map((key) => (
        <Field key={key} path={[...path, key]} />
      ))}
    </div>
  );
  const content = (
    <>
      {path.length > 0 && <Notes field={field} />}
      {grid(upFront.filter((key) => keys.includes(key)))}
      {folded.length > 0 && (
        <Fold quiet summary={t.more} forced={folded.some((key) => holdsError([...path, key]))}>
          {grid(folded)}
        </Fold>
      )}
      {hint.footer?.(path)}
    </>
  );
  if (rowLabel || !path.length) return <div class="stack">{content}</div>;
  return (
    <Fold summary={labelOf(field)} forced={holdsError(path)}>
      {content}
    </Fold>
  );
}
