import { batch, computed, signal } from "@preact/signals";
import { messageOf } from "../../shared/api";
import { RpcError, rpc } from "../rpc";
import { refresh, type Section, sectionOf, server } from "../server";
import { equal, type JsonRecord, type Path, parsePath, startsWith, type Value } from "./json";
import { type Clash, merge } from "./merge";
import { credentialsIn, read, type Shape, shapeAt, write } from "./schema";

type Saved = Pick<Section, "value" | "revision">;

/** The unsaved edits to one section. It takes in what others save, and outlives the page that shows it. */
export class Draft {
  readonly #saved;
  readonly #section;
  readonly value;
  /** Typed keys by the name of their credential; null for one that was cleared. */
  readonly keys = signal<Record<string, string | null>>({});
  /** Null unless someone else saved while there were edits here. */
  readonly clashes = signal<Clash[] | null>(null);
  readonly refusal = signal<{ path: Path; message: string } | null>(null);
  readonly isSaving = signal(false);
  readonly isDirty = computed(
    (): boolean => !equal(this.value.value, this.#saved.value.value) || Object.keys(this.keys.value).length > 0,
  );

  constructor(section: Section) {
    this.#section = signal(section);
    this.#saved = signal<Saved>(section);
    this.value = signal(section.value);
  }

  get namespace(): string {
    return this.#section.value.namespace;
  }

  /** Writing a section for the first time can matter even if it is empty: it wakes a dormant route. */
  get isUnwritten(): boolean {
    return this.#saved.value.revision === 0;
  }

  credentials(within: Path = []): string[] {
    return credentialsIn(this.get(within), this.shape(within) ?? {});
  }

  shape(path: Path): Shape | undefined {
    return shapeAt(this.#section.value.schema, path);
  }

  fieldsOf(path: Path): string[] {
    return Object.keys(this.shape(path)?.properties ?? {});
  }

  get(path: Path): Value {
    return read(this.value.value, this.#section.value.schema, path);
  }

  getSaved(path: Path): Value {
    return read(this.#saved.value.value, this.#section.value.schema, path);
  }

  getOrDefault(path: Path): Value {
    const value = this.get(path);
    return value === undefined ? this.shape(path)?.default : value;
  }

  set(path: Path, field: Value): void {
    const value = write(this.value.value, this.#saved.value.value, this.#section.value.schema, path, field);
    batch(() => {
      this.value.value = (value ?? {}) as JsonRecord;
      const refused = this.refusal.value?.path;
      if (refused && (startsWith(refused, path) || startsWith(path, refused))) this.refusal.value = null;
    });
  }

  /** The key typed for the credential that a field names. */
  typedKey(path: Path): string | undefined {
    return this.keys.value[`${this.getOrDefault(path)}`]?.trim() || undefined;
  }

  setKey(ref: string, key: string | null | undefined): void {
    const { [ref]: _, ...others } = this.keys.value;
    this.keys.value = key === undefined ? others : { ...others, [ref]: key };
  }

  discard(): void {
    batch(() => {
      this.value.value = this.#saved.value.value;
      this.keys.value = {};
      this.clashes.value = this.refusal.value = null;
    });
  }

  /** Takes in the server's latest revision, keeping the edits made here. */
  rebase(): void {
    const latest = sectionOf(this.namespace);
    if (!latest) return;
    this.#section.value = latest;
    if (this.isSaving.value || latest.revision <= this.#saved.value.revision) return;
    const clashes = [...(this.clashes.value ?? [])];
    batch(() => {
      this.#advance(this.#saved.value.value, latest, clashes);
      const byPath = new Map(clashes.map((clash) => [`${clash.path}`, clash]));
      this.clashes.value = this.isDirty.value ? [...byPath.values()] : null;
      this.refusal.value = null;
    });
  }

  /** Says whether it was saved. If not, `refusal` or `clashes` says why. */
  async save(): Promise<boolean> {
    this.isSaving.value = true;
    this.clashes.value = this.refusal.value = null;
    let failure: unknown;
    try {
      // The section goes first, so that a refused endpoint does not leave its key with the old one.
      const [keys, inUse] = [this.keys.value, this.credentials()];
      await this.#saveSection();
      await this.#saveKeys(keys, inUse);
    } catch (error) {
      failure = error;
    }
    await refresh().catch(() => {});
    // The refusal shows only now, when the form can take the correction.
    this.isSaving.value = false;
    if (failure && !(failure instanceof RpcError && failure.code === "SETTINGS_CONFLICT")) this.#refuse(failure);
    this.rebase();
    return !failure;
  }

  async #saveSection(): Promise<void> {
    const [value, saved] = [this.value.value, this.#saved.value];
    if (equal(value, saved.value) && !this.isUnwritten) return;
    const params = { namespace: this.namespace, value, expectedRevision: saved.revision };
    this.#advance(value, await rpc<Saved>("settings.replace", params), []);
  }

  async #saveKeys(keys: Record<string, string | null>, inUse: string[]): Promise<void> {
    const neededElsewhere = credentialsOutside(this.namespace);
    for (const [ref, key] of Object.entries(keys)) {
      if (key?.trim() && inUse.includes(ref)) await rpc("credentials.set", { ref, value: key.trim() });
      if (key === null && !neededElsewhere.includes(ref)) await rpc("credentials.unset", { ref });
      if (this.keys.value[ref] === key) this.setKey(ref, undefined);
    }
  }

  #advance(base: JsonRecord, latest: Saved, clashes: Clash[]): void {
    this.value.value = merge(base, this.value.value, latest.value, clashes) as JsonRecord;
    this.#saved.value = latest;
  }

  /** Lays the error on the nearest field that the form has. */
  #refuse(error: unknown): void {
    const place = error instanceof RpcError ? error.path : "";
    const path = parsePath(place);
    while (!this.shape(path)) path.pop();
    this.refusal.value = { path, message: messageOf(error).replace(`${this.namespace}.${place}: `, "") };
  }
}

export function credentialsOutside(namespace: string): string[] {
  const others = server.value.sections.filter((section) => section.namespace !== namespace && section.revision);
  return others.flatMap(({ value, schema }) => credentialsIn(value, schema));
}

const drafts = new Map<string, Draft>();

export function draftOf(section: Section): Draft {
  const draft = drafts.get(section.namespace) ?? new Draft(section);
  drafts.set(section.namespace, draft);
  return draft;
}

server.subscribe(() => {
  for (const draft of drafts.values()) draft.rebase();
});

addEventListener("beforeunload", (event) => {
  if ([...drafts.values()].some((draft) => draft.isDirty.value)) event.preventDefault();
});
