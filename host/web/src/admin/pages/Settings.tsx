import { useContext } from "preact/hooks";
import { strings } from "../../shared/locale";
import { FormContext, type Hints } from "../form/context";
import { Field } from "../form/Field";
import { Fold } from "../form/Fold";
import { Loaded, Screen } from "../parts";
import { useFetched } from "../requests";
import { rpc } from "../rpc";
import { type Section, server } from "../server";
import { type Draft, draftOf } from "../settings/draft";
import type { Path } from "../settings/json";
import { PluginPage } from "../settings/PluginPage";
import { routeHints } from "../settings/routes";
import { DraftForm } from "../settings/SaveBar";
import { SectionBar } from "../settings/SectionBar";

const titles: Record<string, string> = strings({
  chat: ["Chat", "对话"],
  prompts: ["Prompts", "提示词"],
  limits: ["Limits", "限额"],
  retrieval: ["Search", "检索"],
  folders: ["Folders", "文件夹"],
  oidc: ["Single sign-on", "单点登录"],
});

const t = strings({
  intro: [
    (namespace: string) => `The ${namespace} section of settings.yaml. An empty field uses its default.`,
    (namespace: string) => `对应 settings.yaml 中的 ${namespace} 一节。留空的字段使用默认值。`,
  ],
  defaultModel: ["Default model", "默认模型"],
  noLimit: ["No limit", "不限"],
  preview: ["Preview", "预览"],
});

export function titleOf({ namespace, page }: Section): string {
  return page?.title ?? (Object.hasOwn(titles, namespace) ? (titles[namespace] as string) : namespace);
}

export function hintsFor(draft: Draft): Hints {
  if (draft.namespace === "chat") {
    const choices = server.value.models.map(({ id }) => id);
    return { model: { label: t.defaultModel, choices }, "fallbacks[]": { choices } };
  }
  if (draft.namespace === "limits") {
    return Object.fromEntries(draft.fieldsOf([]).map((key) => [key, { nullLabel: t.noLimit }]));
  }
  if (draft.namespace === "prompts") {
    const upFront = draft.fieldsOf(["templates", 0]);
    return { "templates[]": { upFront, footer: (path) => <PromptPreview path={path} /> } };
  }
  return routeHints(draft);
}

export function Settings({ section }: { section: Section }) {
  const draft = draftOf(section);
  const form = <GeneratedForm draft={draft} />;
  return (
    <Screen title={titleOf(section)} intro={t.intro(section.namespace)}>
      {section.page ? <PluginPage draft={draft} url={section.page.url} fallback={form} /> : form}
    </Screen>
  );
}

function GeneratedForm({ draft }: { draft: Draft }) {
  return (
    <DraftForm draft={draft}>
      <div class="card">
        <FormContext.Provider value={{ draft, hints: hintsFor(draft) }}>
          <Field path={[]} />
        </FormContext.Provider>
      </div>
      <SectionBar draft={draft} />
    </DraftForm>
  );
}

function PromptPreview({ path }: { path: Path }) {
  return (
    <Fold summary={t.preview}>
      <PromptText path={path} />
    </Fold>
  );
}

function PromptText({ path }: { path: Path }) {
  // A template can be previewed before it has a name.
  const template = { id: "draft", name: "draft", ...(useContext(FormContext).draft.get(path) as object) };
  const preview = useFetched(
    () => rpc<{ text: string }>("prompts.preview", { template }),
    [JSON.stringify(template)],
    250,
  );
  return <Loaded from={preview}>{({ text }) => <pre class="prompt">{text}</pre>}</Loaded>;
}
