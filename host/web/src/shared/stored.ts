import { type Signal, signal } from "@preact/signals";

/** A signal that outlives the page and is shared by every tab. */
export function stored<T extends string = string>(name: string, initial: NoInfer<T>): Signal<T> {
  const key = `citewell.${name}`;
  const read = () => (localStorage.getItem(key) as T | null) ?? initial;
  const state = signal(read());
  state.subscribe((value) => {
    if (value !== read()) localStorage.setItem(key, value);
  });
  addEventListener("storage", () => {
    state.value = read();
  });
  return state;
}
