import { strings } from "../../shared/locale";
import { FormContext } from "../form/context";
import { Field } from "../form/Field";
import { Panel, Screen } from "../parts";
import { modelsOf, type Provider, type Section, sectionOf, server } from "../server";
import { type Draft, draftOf } from "../settings/draft";
import { TestConnection } from "../settings/Probe";
import { routeListOf } from "../settings/routes";
import { DraftForm, SaveBar } from "../settings/SaveBar";
import { Description } from "./Plugins";
import { hintsFor, titleOf } from "./Settings";

const t = strings({
  title: ["Models", "模型"],
  intro: [
    "Where answers come from. Each route is one server or service.",
    "回答由谁生成。每条路由对应一个服务器或服务。",
  ],
  firstRun: [
    "Set up a route below to get written answers. Until then, a question is answered with the best passages.",
    "请先配置下方任意一条路由。在此之前，提问只会返回最相关的原文段落。",
  ],
  noDefault: [
    "No default model is chosen, so a question is answered with the best passages.",
    "尚未选择默认模型，提问只会返回最相关的原文段落。",
  ],
  choice: ["Which model answers", "由哪个模型回答"],
  choiceIntro: [
    "Questions and passages go only to the models named here, or to one that a user picks.",
    "问题和原文段落只会发送给这里指定的模型，或用户自己选择的模型。",
  ],
  active: ["Active", "已启用"],
  dormant: ["Dormant", "未启用"],
  closed: ["Breaker closed", "熔断器正常"],
  open: ["Breaker open: calls are skipped", "已熔断：暂停调用"],
  "half-open": ["Breaker half-open: trying again", "半开：正在试探"],
  lastError: ["Last error", "最近一次错误"],
  isDefault: ["default", "默认"],
  setUp: ["Set up", "配置"],
  addRoute: ["Add a route", "添加路由"],
  edit: ["Edit", "编辑"],
});

const BREAKER_TONES = { closed: "", open: "danger", "half-open": "warning" };

export function Models() {
  const { providers, sections, models, defaultModel } = server.value;
  const chat = sectionOf("chat");
  const needsChoice = chat && (models.length > 0 || Boolean(chat.value.model));
  return (
    <Screen title={t.title} intro={t.intro}>
      {!defaultModel && <p class="notice accent">{models.length ? t.noDefault : t.firstRun}</p>}
      {providers.map((provider) => (
        <Route key={provider.route} provider={provider} />
      ))}
      {sections
        .filter((section) => routeListOf(draftOf(section)))
        .map((section) => (
          <MoreRoutes key={section.namespace} section={section} />
        ))}
      {needsChoice && <Choice draft={draftOf(chat)} />}
    </Screen>
  );
}

function MoreRoutes({ section }: { section: Section }) {
  return (
    <section class="card heading route" aria-label={section.namespace}>
      <div>
        <h2>{titleOf(section)}</h2>
        <Description plugin={section.namespace} />
      </div>
      <a class="button" href={`#settings/${section.namespace}`}>
        {t.addRoute}
      </a>
    </section>
  );
}

function Choice({ draft }: { draft: Draft }) {
  return (
    <Panel title={t.choice} intro={t.choiceIntro}>
      <DraftForm draft={draft}>
        <FormContext.Provider value={{ draft, hints: hintsFor(draft) }}>
          <Field path={["model"]} />
          <Field path={["fallbacks"]} />
        </FormContext.Provider>
        <SaveBar draft={draft} />
      </DraftForm>
    </Panel>
  );
}

function Route({ provider: { route, namespace, active, breaker, lastError } }: { provider: Provider }) {
  const section = sectionOf(namespace);
  return (
    <section class="card stack route" aria-label={route}>
      <header class="heading">
        <div>
          <div class="row wrap">
            <h2>{section?.page?.title ?? route}</h2>
            <span class={`badge ${active ? "success" : ""}`}>{active ? t.active : t.dormant}</span>
            {active && <span class={`badge ${BREAKER_TONES[breaker]}`}>{t[breaker]}</span>}
          </div>
          <Description plugin={namespace} />
        </div>
        <div class="row">
          {active && <TestConnection route={route} />}
          {section && (
            <a class="button" href={`#settings/${namespace}`}>
              {active ? t.edit : t.setUp}
            </a>
          )}
        </div>
      </header>
      {active && (
        <ul class="tags">
          {modelsOf(route).map(({ id }) => (
            <li key={id} class={id === server.value.defaultModel ? "badge accent" : "badge"}>
              {id === server.value.defaultModel ? `${id} · ${t.isDefault}` : id}
            </li>
          ))}
        </ul>
      )}
      {lastError && (
        <p class="notice warning">
          <span>
            {t.lastError} <code>{lastError.code}</code> {lastError.message}
          </span>
        </p>
      )}
    </section>
  );
}
