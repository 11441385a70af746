import { useState } from "preact/hooks";
import { Icon, IconButton } from "../../shared/Icon";
import { strings } from "../../shared/locale";
import { isRecord } from "../settings/json";
import { blankOf } from "../settings/schema";
import { Field } from "./Field";
import { type FieldProps, Notes } from "./Frame";
import { labelOf } from "./wording";

const t = strings({
  add: ["Add", "添加"],
  newName: [(label: string) => `New name in ${label}`, (label: string) => `${label}中的新名称`],
  remove: [(name: string) => `Remove: ${name}`, (name: string) => `移除：${name}`],
});

/** Values under names of the admin's choosing, such as HTTP headers. */
export function Dictionary({ field, rowLabel }: FieldProps) {
  const { draft, path, value } = field;
  const entries = isRecord(value) ? value : {};
  const label = rowLabel ?? labelOf(field);
  const [typed, setTyped] = useState("");
  const newName = typed.trim();
  const canAdd = newName !== "" && !Object.hasOwn(entries, newName);

  function add() {
    if (!canAdd) return;
    draft.set([...path, newName], blankOf(draft.shape([...path, newName]) ?? {}));
    setTyped("");
  }

  return (
    <fieldset class="setting wide list">
      <legend class="setting-label">{label}</legend>
      <Notes field={field} />
      <ul class="rows named">
        {Object.keys(entries).map((name) => (
          <li key={name}>
            <code>{name}</code>
            <Field path={[...path, name]} rowLabel={name} />
            <IconButton icon="trash" label={t.remove(name)} onClick={() => draft.set([...path, name], undefined)} />
          </li>
        ))}
      </ul>
      <div class="row">
        <input
          aria-label={t.newName(label)}
          placeholder={t.newName(label)}
          value={typed}
          onInput={({ currentTarget }) => setTyped(currentTarget.value)}
          onKeyDown={(event) => {
            if (event.key !== "Enter" || event.isComposing) return;
            event.preventDefault();
            add();
          }}
        />
        <button type="button" class="button" aria-disabled={!canAdd} onClick={add}>
          <Icon name="plus" />
          {t.add}
        </button>
      </div>
    </fieldset>
  );
}
