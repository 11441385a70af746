import { api, type Page } from "../shared/api";
import { Listing } from "../shared/Listing";

export interface Sharing {
  visibility: "private" | "org" | "public";
  orgTag?: string | null;
}

export interface LibraryDocument extends Sharing {
  id: string;
  fileName: string;
  size: number;
  fingerprint: string;
  status: "queued" | "searchable" | "ready" | "failed";
  error: string | null;
  progress: number | null;
  editable: boolean;
  createdAt: string;
}

export const POLL_MS = 1000;
/** As many ids as fit an address with ease. */
const MOST_POLLED = 100;

export const documents = new Listing<LibraryDocument>("/documents", (one) => one.id);

export const inProgress = ({ status }: LibraryDocument) => status === "queued" || status === "searchable";

/** The present state of those that are still being read, by id. One that is gone maps to undefined. */
export async function poll(watched: LibraryDocument[]): Promise<Map<string, LibraryDocument | undefined>> {
  const ids = watched
    .filter(inProgress)
    .map(({ id }) => id)
    .slice(0, MOST_POLLED);
  if (ids.length === 0) return new Map();
  const { items } = await api.get<Page<LibraryDocument>>("/documents", { id: ids });
  return new Map(ids.map((id) => [id, items.find((item) => item.id === id)]));
}

export function formOf(file: File, fields: object = {}): FormData {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) if (value) form.set(name, value);
  // Without a name of its own, Chrome sends the path of a file that came from a folder.
  form.set("file", file, file.name);
  return form;
}
