/** Runs a page that a plugin ships. docs/admin.md describes what it is handed. */

import { type ComponentChild, render } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../shared/api";
import { locale, strings } from "../../shared/locale";
import { FormContext, type Hints } from "../form/context";
import { Field } from "../form/Field";
import { Problem } from "../parts";
import { rpc } from "../rpc";
import { lastUpdate, type Update } from "../server";
import type { Draft } from "./draft";
import { parsePath, type Value } from "./json";
import { DraftForm } from "./SaveBar";
import { SectionBar } from "./SectionBar";

const t = strings({
  failed: [
    (cause: string) => `The plugin's own page failed, so here is a form made from its schema. ${cause}`,
    (cause: string) => `插件自带的页面出错，以下是根据配置结构生成的表单。${cause}`,
  ],
});

/** An element that shows a component for as long as it is in the document. */
class Island extends HTMLElement {
  content: ComponentChild;

  connectedCallback(): void {
    render(this.content, this);
  }

  disconnectedCallback(): void {
    render(null, this);
  }
}
customElements.define("citewell-island", Island);

const island = (content: ComponentChild) => Object.assign(new Island(), { content });

function hostFor(draft: Draft, signal: AbortSignal) {
  return {
    namespace: draft.namespace,
    locale: locale.peek(),
    signal,
    rpc,
    onUpdate(listener: (update: Update) => void): void {
      const before = lastUpdate.peek();
      const stop = lastUpdate.subscribe((update) => update && update !== before && listener(update));
      signal.addEventListener("abort", stop);
    },
    draft: {
      get: (path: string) => structuredClone(draft.get(parsePath(path))),
      set: (path: string, value: Value) => draft.set(parsePath(path), structuredClone(value)),
      schema: (path: string) => draft.shape(parsePath(path)),
      typedKey: (path: string) => draft.typedKey(parsePath(path)),
    },
    field: (path: string, hints: Hints = {}) =>
      island(
        <FormContext.Provider value={{ draft, hints }}>
          <Field path={parsePath(path)} />
        </FormContext.Provider>,
      ),
    saveBar: () => island(<SectionBar draft={draft} />),
  };
}

export function PluginPage({ draft, url, fallback }: { draft: Draft; url: string; fallback: ComponentChild }) {
  const slot = useRef<HTMLDivElement>(null);
  const [problem, setProblem] = useState("");
  useEffect(() => {
    const leaving = new AbortController();
    const element = Object.assign(document.createElement("div"), { className: "stack" });
    slot.current?.append(element);
    import(/* @vite-ignore */ url)
      .then((page) => leaving.signal.aborted || page.mount(element, hostFor(draft, leaving.signal)))
      .catch((error) => setProblem(messageOf(error)));
    return () => {
      leaving.abort();
      element.remove();
    };
  }, [url, locale.value]);

  return problem ? (
    <>
      <Problem>{t.failed(problem)}</Problem>
      {fallback}
    </>
  ) : (
    <DraftForm draft={draft}>
      <div ref={slot} />
    </DraftForm>
  );
}
