import { useRef } from "preact/hooks";
import { strings } from "../../shared/locale";
import { useFetched } from "../requests";
import { rpc } from "../rpc";
import { lastUpdate } from "../server";
import { credentialsOutside } from "../settings/draft";
import type { FieldState } from "./context";
import { Fold } from "./Fold";
import { type FieldProps, Frame } from "./Frame";
import { errorOf } from "./wording";

const t = strings({
  clear: ["Clear", "清除"],
  keep: ["Leave blank to keep the key", "留空则保留现有密钥"],
  paste: ["Paste a key", "粘贴密钥"],
  none: ["No key", "未设置"],
  typed: ["Stored when you save", "保存时写入"],
  cleared: ["Removed when you save", "保存时删除"],
  store: ["Stored, encrypted", "已加密保存"],
  environment: ["From the environment", "来自环境变量"],
  missing: [
    (ref: string) => `${ref} is neither stored nor in the environment. Paste its key.`,
    (ref: string) => `凭据库和环境变量中都没有 ${ref}，请粘贴密钥。`,
  ],
  name: ["Name of the credential or variable", "凭据或环境变量的名称"],
});

type Source = "store" | "environment" | null;

/** Made from the section, the row and the field, such as `OPENAI_SPARE_API_KEY`; numbered if it is taken. */
function freshName({ draft, path }: FieldState): string {
  // A list's own key gives way to the name of its row.
  const steps = path.map((step, at) => {
    if (typeof step === "number") return draft.get([...path.slice(0, at + 1), "name"]) ?? step + 1;
    return typeof path[at + 1] === "number" ? "" : step.replace(/Env$/, "");
  });
  const stem = [draft.namespace.replace(/^(citewell-)?(llm-)?/, ""), ...steps]
    .join("_")
    .replace(/([a-z\d])([A-Z])/g, "$1_$2")
    .replace(/[\W_]+|^(?=\d)/g, "_")
    .toUpperCase();
  const taken = [...draft.credentials(), ...credentialsOutside(draft.namespace)];
  let name = stem;
  for (let number = 2; taken.includes(name); number++) name = `${stem}_${number}`;
  return name;
}

/** The section holds only a name. A key typed here is stored under that name when the section is saved. */
export function Credential({ field, rowLabel }: FieldProps) {
  const { draft, path, shape, value } = field;
  const ref = `${draft.getOrDefault(path) ?? ""}`;
  const savedRef = `${draft.getSaved(path) ?? shape.default ?? ""}`;
  const typed = draft.keys.value[ref] ?? "";
  const isCleared = draft.keys.value[savedRef] === null;
  const beforeTyping = useRef<{ value: typeof value; wasCleared: boolean }>(undefined);

  async function lookUp() {
    if (!ref) return undefined;
    const reply = await rpc<{ credentials: { ref: string; source: Source }[] }>("credentials.describe", {
      refs: [ref],
    });
    return reply.credentials[0];
  }
  const found = useFetched(lookUp, [ref, lastUpdate.value, draft.isSaving.value], 100).data;
  const source = found?.ref === ref ? found.source : undefined;

  function type(key: string) {
    const name = ref || freshName(field);
    if (!typed) beforeTyping.current = { value, wasCleared: draft.keys.value[name] === null };
    if (!ref) draft.set(path, name);
    draft.setKey(name, key || (beforeTyping.current?.wasCleared ? null : undefined));
    if (!key && beforeTyping.current) draft.set(path, beforeTyping.current.value);
  }

  function rename(name: string) {
    if (typed) draft.setKey(ref, undefined);
    if (typed && name) draft.setKey(name, typed);
    draft.set(path, name || undefined);
  }

  function clear() {
    const isShared = draft.credentials().filter((name) => name === ref).length > 1;
    if (!isShared) draft.setKey(ref, ref === savedRef ? null : undefined);
    draft.set(path, shape.isNullable && shape.default ? null : undefined);
  }

  const [tone, state] = typed
    ? ["accent", t.typed]
    : isCleared
      ? ["warning", t.cleared]
      : source
        ? ["success", t[source]]
        : ["", t.none];
  // The schema's help is about the name, which is folded away here.
  const keyField = { ...field, shape: { ...shape, description: undefined, "x-description-zh": undefined } };
  return (
    <Frame field={keyField} rowLabel={rowLabel} layout="wide" aside={<span class={`badge ${tone}`}>{state}</span>}>
      {(control) => (
        <>
          <div class="row">
            <input
              {...control}
              class="grow"
              type="password"
              autocomplete="new-password"
              placeholder={source && !isCleared ? t.keep : t.paste}
              value={typed}
              onInput={({ currentTarget }) => type(currentTarget.value)}
            />
            <button type="button" class="button" aria-disabled={!ref} onClick={() => ref && clear()}>
              {t.clear}
            </button>
          </div>
          {source === null && !typed && !isCleared && <p class="notice warning">{t.missing(ref)}</p>}
          <Fold quiet summary={t.name} forced={Boolean(errorOf(field))}>
            <input
              class="mono"
              aria-label={t.name}
              placeholder={`${shape.default ?? ""}`}
              spellcheck={false}
              value={`${value ?? ""}`}
              onInput={({ currentTarget }) => rename(currentTarget.value.trim())}
            />
          </Fold>
        </>
      )}
    </Frame>
  );
}
