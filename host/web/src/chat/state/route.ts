import { computed, signal } from "@preact/signals";

const hash = signal(location.hash);
addEventListener("hashchange", () => (hash.value = location.hash));

export const NEW_CHAT = "#";
export const LIBRARY = "#library";
export const linkTo = (conversationId: string) => `#chat/${conversationId}`;

export const inLibrary = computed(() => hash.value === LIBRARY);
/** The conversation that this tab shows; empty for a new chat, which exists only once it has a question. */
export const openId = computed(() => hash.value.match(/^#chat\/([\w-]+)$/)?.[1] ?? "");

export function replaceRoute(link: string): void {
  history.replaceState(null, "", link);
  hash.value = location.hash;
}
