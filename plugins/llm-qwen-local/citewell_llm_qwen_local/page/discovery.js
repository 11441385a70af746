import { element } from "./elements.js";

/**
 * Rows keep their order and all that is written in them, and gain only a capacity that they lack.
 * A new model starts as the preset that has its id, if there is one.
 */
function mergeDiscovered(rows, found, presets) {
  const capacityOf = (id) => {
    const contextWindow = found.find((model) => model.id === id)?.contextWindow;
    return contextWindow ? { contextWindow } : {};
  };
  const kept = rows
    .filter((row) => Object.keys(row).length > 0)
    .map((row) => (row.contextWindow ? row : { ...row, ...capacityOf(row.id) }));
  const added = found
    .filter(({ id }) => !rows.some((row) => row.id === id))
    .map(({ id }) => ({ id, ...presets.find((preset) => preset.id === id), ...capacityOf(id) }));
  return { merged: [...kept, ...added], added: added.length };
}

/** "Discover models" asks the endpoint in the draft, with the key typed there. It saves nothing. */
export function discovery(host, t) {
  const { draft } = host;
  const button = element("button", { type: "button", className: "button", onclick: discover }, t.discover);
  const outcome = element("p", { role: "status", className: "visually-hidden" });
  const say = (tone, textContent) => Object.assign(outcome, { className: `notice ${tone}`, textContent });

  async function discover() {
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    const baseURL = draft.get("baseURL") ?? draft.schema("baseURL").default;
    say("", t.asking(baseURL));
    try {
      const apiKey = draft.typedKey("apiKeyEnv");
      const { models } = await host.rpc("llm.discoverModels", { route: "qwen-local", baseURL, apiKey });
      const presets = draft.schema("models")["x-presets"];
      const { merged, added } = mergeDiscovered(draft.get("models"), models, presets);
      draft.set("models", merged);
      say(models.length ? "success" : "warning", t.found(models.length, added));
    } catch (error) {
      say("danger", error.message);
    }
    button.ariaDisabled = null;
  }

  return { button, outcome };
}
