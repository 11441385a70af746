import { signal } from "@preact/signals";

/** A module that is fetched when a component first asks for it. Until then, or if it never comes, it is undefined. */
export function lazy<T>(load: () => Promise<T>): () => T | undefined {
  const module = signal<T>();
  let asked = false;
  return () => {
    if (!asked) load().then((loaded) => (module.value = loaded), console.warn);
    asked = true;
    return module.value;
  };
}
