import { signal } from "@preact/signals";
import { ApiError, api } from "../shared/api";
import { strings } from "../shared/locale";

export interface Passage {
  page: number | null;
  anchor: string | null;
  text: string;
}

export interface Citation extends Passage {
  documentId: string;
  fingerprint: string;
  fileName: string;
}

/** A whole document, or with `text` a passage of it. */
export type Source = Omit<Citation, keyof Passage> & Partial<Passage>;

/** What the panel shows. `checkAt` is the API path of a numbered citation. */
export const opened = signal<{ source: Source; checkAt?: string } | null>(null);

export type Standing = "current" | "changed" | "removed";

/** Asks the server anew, since a document may be replaced, deleted or unshared at any time. */
export async function standingOf(source: Source, checkAt?: string): Promise<Standing> {
  try {
    if (checkAt) {
      const checked = await api.get<{ citation: object; source: Standing }>(checkAt);
      return "unavailable" in checked.citation ? "removed" : checked.source;
    }
    const { fingerprint } = await api.get<{ fingerprint: string }>(`/documents/${source.documentId}`);
    return !source.text || fingerprint === source.fingerprint ? "current" : "changed";
  } catch (error) {
    if (error instanceof ApiError && error.status === 404) return "removed";
    throw error;
  }
}

const t = strings({ page: [(page: number) => `Page ${page}`, (page: number) => `第 ${page} 页`] });

export function placeOf({ page, anchor }: Partial<Passage>): string {
  return [page && t.page(page), anchor].filter(Boolean).join(" · ");
}
