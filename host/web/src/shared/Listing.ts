import { signal } from "@preact/signals";
import { api, type Page } from "./api";

/** The pages of a list that have been loaded so far. */
export class Listing<T> {
  /** Null until the first page arrives. */
  readonly items = signal<T[] | null>(null);
  readonly next = signal<string | null>(null);
  #filter: Record<string, string | undefined> = {};
  #latest?: Promise<Page<T>>;

  constructor(
    private readonly path: string,
    private readonly keyOf: (item: T) => string,
  ) {}

  /** Starts again from the top, with a new filter or the last one. */
  load(filter = this.#filter): Promise<void> {
    this.#filter = filter;
    return this.#fetch(null);
  }

  loadMore(): Promise<void> {
    return this.#fetch(this.next.peek());
  }

  update(item: T): void {
    this.items.value &&= this.items.value.map((old) => (this.keyOf(old) === this.keyOf(item) ? item : old));
  }

  putFirst(item: T): void {
    this.remove(item);
    this.items.value &&= [item, ...this.items.value];
  }

  remove(item: T): void {
    this.items.value &&= this.items.value.filter((old) => this.keyOf(old) !== this.keyOf(item));
  }

  async #fetch(cursor: string | null): Promise<void> {
    const request = api.get<Page<T>>(this.path, { ...this.#filter, cursor });
    this.#latest = request;
    const page = await request;
    if (request !== this.#latest) return;
    const items = [...((cursor && this.items.peek()) || []), ...page.items];
    this.items.value = [...new Map(items.map((item) => [this.keyOf(item), item])).values()];
    this.next.value = page.next;
  }
}
