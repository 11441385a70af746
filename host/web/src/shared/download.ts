import { api } from "./api";

/** Saves what an API path returns. A plain link would not carry the token. */
export async function download(path: string, fileName: string): Promise<void> {
  const href = URL.createObjectURL(await api.blob(path));
  Object.assign(document.createElement("a"), { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
