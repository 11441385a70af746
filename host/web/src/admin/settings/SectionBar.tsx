import { useState } from "preact/hooks";
import { strings } from "../../shared/locale";
import { report } from "../../shared/Toasts";
import { rpc } from "../rpc";
import { modelsOf, refresh, sectionOf, server } from "../server";
import type { Draft } from "./draft";
import { TestConnection } from "./Probe";
import { routeListOf, routesOf } from "./routes";
import { SaveBar } from "./SaveBar";

const t = strings({
  noDefault: ["No default model is chosen yet.", "还没有选择默认模型。"],
  use: [(name: string) => `Use ${name}`, (name: string) => `使用 ${name}`],
  ready: ["Citewell is ready to answer.", "Citewell 已经可以回答问题了。"],
  ask: ["Ask a question", "去提问"],
});

/** The save bar. A section that is one route can also be tested from it. */
export function SectionBar({ draft }: { draft: Draft }) {
  const routes = routesOf(draft);
  const route = routeListOf(draft) ? undefined : routes[0];
  return (
    <SaveBar draft={draft} actions={route && <TestConnection route={route} draft={draft} />}>
      <FirstDefault routes={routes} />
    </SaveBar>
  );
}

/** No model is the default unless an admin says so; this makes that one click. */
function FirstDefault({ routes }: { routes: string[] }) {
  const [isChosen, setChosen] = useState(false);
  const offered = server.value.defaultModel ? [] : routes.flatMap(modelsOf).slice(0, 3);

  async function use(model: string) {
    const chat = sectionOf("chat");
    await rpc("settings.replace", {
      namespace: "chat",
      value: { ...chat?.value, model },
      expectedRevision: chat?.revision,
    });
    setChosen(true);
    await refresh();
  }

  if (!isChosen && !offered.length) return null;
  return (
    <div class="notice accent wrap" role="status">
      <span class="grow">{isChosen ? t.ready : t.noDefault}</span>
      {isChosen ? (
        <a class="button small primary" href="/">
          {t.ask}
        </a>
      ) : (
        offered.map(({ id, name }) => (
          <button key={id} type="button" class="button small primary" onClick={() => use(id).catch(report)}>
            {t.use(name)}
          </button>
        ))
      )}
    </div>
  );
}
