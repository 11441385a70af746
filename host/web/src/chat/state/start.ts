import { effect } from "@preact/signals";
import { opened } from "../../source/source";
import { loadChoices } from "./choices";
import { conversations, current, loadCurrent } from "./conversations";
import { connect } from "./generations";
import { inLibrary, openId } from "./route";
import { thread } from "./thread";

/** What fails to load here is loaded again when the socket reconnects, and the page shows that it is offline. */
function quietly(...loads: Promise<unknown>[]): void {
  void Promise.allSettled(loads);
}

/** Keeps the page's state in step with its address and with the server. */
export function start(): void {
  thread.subscribe((open) => {
    current.value = null;
    quietly(open.catchUp(), loadCurrent());
  });
  inLibrary.subscribe(closeSource);
  openId.subscribe(closeSource);
  effect(() => {
    const title = current.value?.title;
    document.title = title ? `${title} · Citewell` : "Citewell";
  });

  const loadAll = () => quietly(conversations.load(), loadChoices());
  loadAll();
  connect({
    onConnected() {
      loadAll();
      quietly(thread.peek().catchUp());
    },
    onStarted(turn) {
      quietly(conversations.load());
      if (turn.peek().conversationId !== openId.peek()) return;
      thread.peek().add(turn);
      quietly(loadCurrent());
    },
    onSettings: () => quietly(loadChoices()),
  });
}

function closeSource(): void {
  opened.value = null;
}
