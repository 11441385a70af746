import { computed, signal } from "@preact/signals";
import { api } from "../../shared/api";
import { stored } from "../../shared/stored";

interface Named {
  id: string;
  name: string;
}

interface Model extends Named {
  multimodal: boolean;
  efforts: Named[];
  defaultEffort: string | null;
}

/** Null until loaded. */
export const models = signal<{ default: string | null; items: Model[] } | null>(null);
export const templates = signal<(Named & { preview: string })[]>([]);

/** Empty while the user follows the admin's default. */
export const chosenModel = stored("model", "");
export const chosenEffort = stored("effort", "");
/** For the chat that is not created yet. */
export const chosenTemplate = signal<string>();

/** A remembered choice counts only while it is on offer. */
export const model = computed(() => {
  const byId = (id?: string | null) => models.value?.items.find((one) => one.id === id);
  return byId(chosenModel.value) ?? byId(models.value?.default);
});
export const effort = computed(() => model.value?.efforts.find(({ id }) => id === chosenEffort.value)?.id);

export async function loadChoices(): Promise<void> {
  const [offered, prompts] = await Promise.all([
    api.get<typeof models.value>("/models"),
    api.get<{ items: typeof templates.value }>("/prompts"),
  ]);
  models.value = offered;
  templates.value = prompts.items;
}
