import { useLayoutEffect, useRef } from "preact/hooks";
import { Icon, IconButton } from "../../shared/Icon";
import { strings } from "../../shared/locale";
import { isRecord, type Json } from "../settings/json";
import { identityOf } from "../settings/merge";
import { blankOf } from "../settings/schema";
import { Field } from "./Field";
import { type FieldProps, Notes } from "./Frame";
import { labelOf } from "./wording";

const t = strings({
  add: ["Add", "添加"],
  addTo: [(list: string) => `Add to ${list}`, (list: string) => `添加到${list}`],
  up: [(row: string) => `Move up: ${row}`, (row: string) => `上移：${row}`],
  down: [(row: string) => `Move down: ${row}`, (row: string) => `下移：${row}`],
  remove: [(row: string) => `Remove: ${row}`, (row: string) => `移除：${row}`],
});

let lastKey = 0;

/** Keys that follow each row through typing, moving and others' saves, so that its field keeps the focus. */
function useRowKeys(rows: Json[]): number[] {
  const previous = useRef<{ id: string; key: number }[]>([]);
  const ids = rows.map(identityOf);
  const unclaimed = new Set(previous.current);
  const claim = (entry?: { id: string; key: number }) => (entry && unclaimed.delete(entry) ? entry.key : undefined);
  const keys = ids
    .map((id, at) => claim(previous.current[at]?.id === id ? previous.current[at] : undefined))
    .map((key, at) => key ?? claim([...unclaimed].find(({ id }) => id === ids[at])))
    .map((key, at) => key ?? claim(previous.current[at]) ?? ++lastKey);
  previous.current = keys.map((key, at) => ({ key, id: ids[at] as string }));
  return keys;
}

export function List({ field, rowLabel }: FieldProps) {
  const { draft, path, shape, hint, value } = field;
  const rows = Array.isArray(value) ? value : [];
  const keys = useRowKeys(rows);
  const label = rowLabel ?? labelOf(field);
  const item = draft.shape([...path, 0]) ?? {};
  const list = useRef<HTMLFieldSetElement>(null);
  const focusNext = useRef("");
  useLayoutEffect(() => {
    if (focusNext.current) list.current?.querySelector<HTMLElement>(focusNext.current)?.focus();
    focusNext.current = "";
  });

  function change(next: Json[], focus: string) {
    focusNext.current = `:scope > ${focus}`;
    draft.set(path, next);
  }
  const add = (row: Json) => change([...rows, row], "ol > :last-child :is(input, select, textarea)");
  function move(from: number, step: 1 | -1) {
    if (!(from + step in rows)) return;
    const moved = rows.toSpliced(from, 1).toSpliced(from + step, 0, rows[from] as Json);
    change(moved, `ol > :nth-child(${from + step + 1}) > .row-actions > :nth-child(${step < 0 ? 1 : 2})`);
  }

  return (
    <fieldset class="setting wide list" ref={list}>
      <legend class="setting-label">{label}</legend>
      <Notes field={field} />
      <ol class={item.properties ? "rows records" : "rows"}>
        {rows.map((row, at) => {
          const name = `${label} ${at + 1}`;
          return (
            <li key={keys[at]}>
              <fieldset aria-label={isRecord(row) ? name : undefined}>
                <Field path={[...path, at]} rowLabel={name} />
              </fieldset>
              <div class="row-actions">
                <IconButton icon="arrowUp" label={t.up(name)} aria-disabled={at === 0} onClick={() => move(at, -1)} />
                <IconButton
                  icon="arrowDown"
                  label={t.down(name)}
                  aria-disabled={at === rows.length - 1}
                  onClick={() => move(at, 1)}
                />
                <IconButton
                  icon="trash"
                  label={t.remove(name)}
                  onClick={() => change(rows.toSpliced(at, 1), ".row > button")}
                />
              </div>
            </li>
          );
        })}
      </ol>
      <div class="row wrap">
        <button type="button" class="button small" aria-label={t.addTo(label)} onClick={() => add(blankOf(item))}>
          <Icon name="plus" />
          {t.add}
        </button>
        {shape["x-presets"]?.map((preset) => (
          <button key={identityOf(preset)} type="button" class="button small" onClick={() => add(preset)}>
            <Icon name="plus" />
            {`${t.add} ${preset.name ?? preset.id}`}
          </button>
        ))}
        {hint.footer?.(path)}
      </div>
    </fieldset>
  );
}
