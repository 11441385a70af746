import { childOf, equal, isRecord, type Json, keysOf, type Path, type Value } from "./json";

/** A field that both sides changed, each in its own way. */
export interface Clash {
  path: Path;
  theirs: Value;
}

/** Both sides' changes to `base`. Where they clash, mine stands and theirs is added to `clashes`. */
export function merge(base: Value, mine: Value, theirs: Value, clashes: Clash[], path: Path = []): Value {
  if (equal(mine, base)) return theirs;
  if (equal(theirs, base) || equal(theirs, mine)) return mine;
  if (isRecord(mine) && isRecord(theirs)) {
    const fields = keysOf(theirs, mine).map((key) => [
      key,
      merge(childOf(base, key), childOf(mine, key), childOf(theirs, key), clashes, [...path, key]),
    ]);
    return Object.fromEntries(fields.filter(([, value]) => value !== undefined));
  }
  const [before, ours, others] = [base ?? [], mine, theirs].map((rows) => byIdentity(rows, base));
  if (!before || !ours || !others) {
    clashes.push({ path, theirs });
    return mine;
  }
  const kept = (a: Rows, b: Rows) => [...a.keys()].filter((id) => b.has(id));
  const iReordered = !equal(kept(ours, before), kept(before, ours));
  const rows: Json[] = [];
  for (const id of new Set(iReordered ? [...ours.keys(), ...others.keys()] : [...others.keys(), ...ours.keys()])) {
    const row = merge(before.get(id), ours.get(id), others.get(id), clashes, [...path, rows.length]);
    if (row !== undefined) rows.push(row);
  }
  return rows;
}

/** What tells a row from the others in its list. */
export function identityOf(row: Json): string {
  return JSON.stringify(isRecord(row) ? (row.id ?? row.name ?? row.path ?? row) : row);
}

type Rows = Map<string, Json>;

/** A row with a new identity, in the place of one that is gone, is that row renamed. */
function byIdentity(list: Value, base: Value): Rows | undefined {
  if (!Array.isArray(list)) return undefined;
  const now = list.map(identityOf);
  const before = Array.isArray(base) ? base.map(identityOf) : [];
  const rows: Rows = new Map();
  for (const [at, row] of list.entries()) {
    const [id, former] = [identityOf(row), before[at]];
    const isRenamed = isRecord(row) && former !== undefined && !before.includes(id) && !now.includes(former);
    let key = isRenamed ? former : id;
    while (rows.has(key)) key += "'";
    rows.set(key, row);
  }
  return rows;
}
