/** What a generated form gains where its schema describes a route: discovery and a test. */

import { useContext, useRef } from "preact/hooks";
import { strings } from "../../shared/locale";
import { FormContext, type Hints } from "../form/context";
import { Problem, RequestButton } from "../parts";
import { useRequest } from "../requests";
import { rpc } from "../rpc";
import { server } from "../server";
import type { Draft } from "./draft";
import type { JsonRecord, Path } from "./json";
import { TestConnection } from "./Probe";

const t = strings({
  discover: ["Discover models", "发现模型"],
  found: ["Models on the server", "服务器上的模型"],
  add: ["Add this one", "添加所选"],
  nothingNew: ["The server has no model that is not listed here.", "服务器上没有尚未添加的模型。"],
  saveFirst: ["Once this is saved, you can discover its models and test it.", "保存后即可发现模型、测试连接。"],
});

const describesRoute = (draft: Draft, path: Path) =>
  Boolean(draft.shape([...path, "baseURL"]) && draft.shape([...path, "models", 0, "id"]));

/** The section's list in which each row is a route that goes by its `name`, if it has one. */
export function routeListOf(draft: Draft): string | undefined {
  return draft.fieldsOf([]).find((key) => describesRoute(draft, [key, 0]));
}

export function routesOf({ namespace }: Draft): string[] {
  return server.value.providers.filter((provider) => provider.namespace === namespace).map(({ route }) => route);
}

function routeAt(draft: Draft, path: Path): string | undefined {
  return routesOf(draft).find((route) => !path.length || route === draft.get([...path, "name"]));
}

export function routeHints(draft: Draft): Hints {
  const models = { footer: (path: Path) => <Discovery path={path.slice(0, -1)} /> };
  const list = routeListOf(draft);
  if (!list) return describesRoute(draft, []) ? { models } : {};
  return {
    [`${list}[]`]: { upFront: ["name", "baseURL", "apiKeyEnv", "models"], footer: (path) => <RowProbe path={path} /> },
    [`${list}[].models`]: models,
  };
}

function RowProbe({ path }: { path: Path }) {
  const { draft } = useContext(FormContext);
  const route = routeAt(draft, path);
  return (
    <div>
      {route ? <TestConnection route={route} draft={draft} path={path} /> : <small class="muted">{t.saveFirst}</small>}
    </div>
  );
}

/** A relay may list hundreds of models, so they are offered rather than added. */
function Discovery({ path }: { path: Path }) {
  const { draft } = useContext(FormContext);
  const route = routeAt(draft, path);
  const picker = useRef<HTMLSelectElement>(null);
  const discovery = useRequest(() =>
    rpc<{ models: { id: string; contextWindow?: number | null }[] }>("llm.discoverModels", {
      route,
      baseURL: draft.getOrDefault([...path, "baseURL"]),
      apiKey: draft.typedKey([...path, "apiKeyEnv"]),
    }),
  );
  if (!route) return null;
  const rows = (draft.get([...path, "models"]) ?? []) as JsonRecord[];
  const offered = discovery.data?.models.filter(({ id }) => !rows.some((row) => row.id === id));

  function add() {
    const model = offered?.[picker.current?.selectedIndex ?? 0];
    if (!model) return;
    const contextWindow = draft.shape([...path, "models", 0, "contextWindow"]) && model.contextWindow;
    draft.set([...path, "models"], [...rows, { id: model.id, ...(contextWindow && { contextWindow }) }]);
  }

  return (
    <>
      <RequestButton small request={discovery} label={t.discover} />
      {offered?.length === 0 && <small class="muted">{t.nothingNew}</small>}
      {offered?.[0] && (
        <>
          <select ref={picker} aria-label={t.found}>
            {offered.map(({ id }) => (
              <option key={id}>{id}</option>
            ))}
          </select>
          <button type="button" class="button small" onClick={add}>
            {t.add}
          </button>
        </>
      )}
      {discovery.problem && <Problem>{discovery.problem}</Problem>}
    </>
  );
}
