import { computed, type Signal, signal } from "@preact/signals";
import { api, messageOf, type Page } from "../../shared/api";
import { follow, running } from "./generations";
import { openId } from "./route";
import type { Turn } from "./turn";

const PAGE_SIZE = 30;

/** The turns of one conversation, loaded from the newest backwards. */
export class Thread {
  readonly turns: Signal<Signal<Turn>[]>;
  readonly older = signal<string | null>(null);
  readonly loaded: Signal<boolean>;
  readonly problem = signal("");
  #loadingOlder = false;

  constructor(readonly id: string) {
    const live = running.peek().map(({ turn }) => turn);
    this.turns = signal(id ? live.filter((turn) => turn.peek().conversationId === id) : []);
    this.loaded = signal(!id);
  }

  add(turn: Signal<Turn>): void {
    const { generationId } = turn.peek();
    const same = (other: Signal<Turn>) =>
      other === turn || (generationId && other.peek().generationId === generationId);
    // History may have brought the turn before the socket did.
    this.turns.value = [...new Set([...this.turns.peek().map((other) => (same(other) ? turn : other)), turn])];
  }

  drop(turn: Signal<Turn>): void {
    this.turns.value = this.turns.peek().filter((other) => other !== turn);
  }

  /** Loads the newest turns: at first, and again after a time offline, in which other tabs may have asked. */
  async catchUp(): Promise<void> {
    if (!this.id) return;
    const settled = new Set(this.turns.peek().filter((turn) => turn.peek().status !== "running"));
    try {
      const { turns, next } = await this.#page(null);
      const others = this.turns.peek().filter((turn) => !turns.includes(turn));
      const joins = this.loaded.peek() && turns.some((turn) => settled.has(turn));
      if (!joins) this.older.value = next;
      const earlier = joins ? others.filter((turn) => settled.has(turn)) : [];
      this.turns.value = [...earlier, ...turns, ...others.filter((turn) => !settled.has(turn))];
      this.loaded.value = true;
      this.problem.value = "";
    } catch (error) {
      if (!this.loaded.peek()) this.problem.value = messageOf(error);
    }
  }

  async loadOlder(): Promise<void> {
    if (this.#loadingOlder || !this.older.peek()) return;
    this.#loadingOlder = true;
    try {
      const { turns, next } = await this.#page(this.older.peek());
      this.turns.value = [...new Set([...turns, ...this.turns.peek()])];
      this.older.value = next;
    } finally {
      this.#loadingOlder = false;
    }
  }

  async #page(cursor: string | null) {
    const query = { conversationId: this.id, order: "newest", limit: PAGE_SIZE, cursor };
    const { items, next } = await api.get<Page<Turn>>("/history", query);
    const known = new Map(this.turns.peek().map((turn) => [turn.peek().generationId, turn]));
    const turns = items.reverse().map((item) => {
      const turn = known.get(item.generationId) ?? (item.status === "running" ? follow(item) : signal(item));
      if (item.superseded) turn.value = item;
      return turn;
    });
    return { turns, next };
  }
}

export const thread = computed(() => new Thread(openId.value));

/** The turns to show: those that no later one replaces. */
export const shown = computed(() => {
  const turns = thread.value.turns.value;
  const replaced = new Set(turns.map((turn) => turn.peek().replaces));
  return turns.filter((turn) => !turn.peek().superseded && !replaced.has(turn.peek().generationId));
});

/** The answer that the open conversation waits for. */
export const awaited = computed(() => running.value.findLast(({ turn }) => shown.value.includes(turn))?.turn);
