/** The settings page of llm-qwen-local. The host keeps the draft, so edits survive others' saves. */

import { discovery } from "./discovery.js";
import { element, panel } from "./elements.js";
import { wording } from "./wording.js";

/** Where each server listens unless it is told otherwise. */
const SERVERS = {
  vLLM: "http://127.0.0.1:8000/v1",
  SGLang: "http://127.0.0.1:30000/v1",
  "llama.cpp": "http://127.0.0.1:8080/v1",
  Ollama: "http://127.0.0.1:11434/v1",
};
const VLLM_FLAGS = "--reasoning-parser qwen3 --enable-auto-tool-choice --tool-call-parser qwen3_coder";
const PLACED_FIELDS = ["baseURL", "apiKeyEnv", "models", "retryPolicy"];
const MODEL_FIELDS = [
  "id",
  "name",
  "contextWindow",
  "maxTokens",
  "multimodal",
  "preserveThinking",
  "imageMaxPixels",
  "imageMaxBytes",
  "reasoning",
];

export function mount(page, host) {
  const t = wording(host.locale);
  const hints = { ...t.labels, "models[]": { upFront: MODEL_FIELDS } };
  const fields = (names) => element("div", { className: "settings" }, ...names.map((name) => host.field(name, hints)));
  const others = Object.keys(host.draft.schema("").properties).filter((name) => !PLACED_FIELDS.includes(name));
  const models = discovery(host, t);

  page.append(
    panel(t.server, [], fields(["baseURL"]), usualAddresses(host, t), fields(["apiKeyEnv"]), vllmFlags(t)),
    panel(t.models, [models.button], models.outcome, fields(["models"])),
    panel(t.requests, [], fields(others), fields(["retryPolicy"])),
    host.saveBar(),
  );
}

function usualAddresses(host, t) {
  const buttons = Object.entries(SERVERS).map(([name, address]) =>
    element(
      "button",
      { type: "button", className: "button small", title: address, onclick: () => host.draft.set("baseURL", address) },
      name,
    ),
  );
  return element(
    "div",
    { className: "row wrap" },
    element("small", { className: "muted" }, t.usualAddress),
    ...buttons,
  );
}

function vllmFlags(t) {
  return element("p", { className: "notice" }, element("span", {}, t.vllmFlags, " ", element("code", {}, VLLM_FLAGS)));
}
