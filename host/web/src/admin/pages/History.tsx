import { useState } from "preact/hooks";
import { FormDialog } from "../../shared/Dialog";
import { formatDate, strings } from "../../shared/locale";
import { toast } from "../../shared/Toasts";
import { DATE_AND_TIME, Loaded, Screen } from "../parts";
import { useFetched } from "../requests";
import { rpc } from "../rpc";
import { lastUpdate, refresh, sectionOf, server } from "../server";
import { changes, formatPath, type JsonRecord, type Value } from "../settings/json";

const t = strings({
  title: ["History", "变更记录"],
  intro: ["Who changed which settings. Keys are never recorded.", "谁在何时修改了哪些设置。密钥不会被记录。"],
  section: ["Section", "配置节"],
  all: ["All sections", "全部配置节"],
  none: ["Nothing has been changed yet.", "还没有任何变更。"],
  revision: [(n: number) => `revision ${n}`, (n: number) => `版本 ${n}`],
  current: ["Current", "当前版本"],
  restore: ["Restore", "恢复"],
  restoreTitle: [
    (namespace: string, n: number) => `Restore ${namespace} to revision ${n}`,
    (namespace: string, n: number) => `将 ${namespace} 恢复到版本 ${n}`,
  ],
  restoreIntro: ["These changes are saved as a new revision:", "以下修改将保存为一个新版本："],
  restored: ["Restored, and in force.", "已恢复并生效。"],
  credential: ["The key was stored or removed.", "密钥被写入或删除。"],
  same: ["No field differs.", "没有字段变化。"],
});

interface Revision {
  namespace: string;
  revision: number;
  author: string;
  createdAt: string;
  value: JsonRecord | null;
}

export function History() {
  const [namespace, setNamespace] = useState("");
  const [restoring, setRestoring] = useState<Revision>();
  const history = useFetched(
    () => rpc<{ items: Revision[] }>("settings.history", namespace ? { namespace } : {}),
    [namespace, lastUpdate.value],
    100,
  );

  async function restore({ namespace, revision }: Revision) {
    await rpc("settings.restore", { namespace, revision });
    await Promise.all([refresh(), history.run()]);
    toast(t.restored);
  }

  const filter = (
    <select aria-label={t.section} value={namespace} onChange={(event) => setNamespace(event.currentTarget.value)}>
      <option value="">{t.all}</option>
      {server.value.sections.map((section) => (
        <option key={section.namespace}>{section.namespace}</option>
      ))}
    </select>
  );
  return (
    <Screen title={t.title} intro={t.intro} actions={filter}>
      <Loaded from={history}>
        {({ items }) => (
          <ul class="card entries">
            {items.map((item, at) => (
              <Entry
                key={`${item.namespace} ${item.revision}`}
                item={item}
                before={items.slice(at + 1).find((earlier) => earlier.namespace === item.namespace)?.value}
                onRestore={() => setRestoring(item)}
              />
            ))}
            {!items.length && <li class="empty">{t.none}</li>}
          </ul>
        )}
      </Loaded>
      {restoring && (
        <FormDialog
          wide
          title={t.restoreTitle(restoring.namespace, restoring.revision)}
          action={t.restore}
          onSubmit={() => restore(restoring)}
          onClose={() => setRestoring(undefined)}
        >
          <p>{t.restoreIntro}</p>
          <Changes before={sectionOf(restoring.namespace)?.value} after={restoring.value} />
        </FormDialog>
      )}
    </Screen>
  );
}

function Entry({ item, before, onRestore }: { item: Revision; before: Value; onRestore: () => void }) {
  const { namespace, revision, author, createdAt, value } = item;
  const section = sectionOf(namespace);
  return (
    <li class="stack" aria-label={`${namespace} ${t.revision(revision)}`}>
      <div class="heading">
        <div class="row wrap">
          <h2>{namespace}</h2>
          <small class="muted">{`${t.revision(revision)} · ${author} · ${formatDate(createdAt, DATE_AND_TIME)}`}</small>
        </div>
        {section?.revision === revision && <span class="badge accent">{t.current}</span>}
        {section && section.revision > revision && (
          <button type="button" class="button small" onClick={onRestore}>
            {t.restore}
          </button>
        )}
      </div>
      {value ? <Changes before={before} after={value} /> : <p class="muted">{t.credential}</p>}
    </li>
  );
}

function Changes({ before, after }: { before: Value; after: Value }) {
  const changed = changes(before ?? {}, after);
  if (!changed.length) return <p class="muted">{t.same}</p>;
  return (
    <ul class="changes">
      {changed.map((change) => (
        <li key={`${change.path}`}>
          <span>{formatPath(change.path)}</span>
          {change.before !== undefined && <del>{JSON.stringify(change.before)}</del>}
          {change.after !== undefined && <ins>{JSON.stringify(change.after)}</ins>}
        </li>
      ))}
    </ul>
  );
}
