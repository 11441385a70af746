import { signal } from "@preact/signals";
import { api, messageOf } from "../shared/api";
import { documents, formOf, type LibraryDocument, POLL_MS, poll, type Sharing } from "./documents";

const AT_ONCE = 3;

interface Upload {
  file: File;
  sharing?: Sharing;
  document?: LibraryDocument;
  /** Why the server did not take it. */
  refusal?: string;
}

/** The files that this page has added, until the user dismisses them. */
export const uploads = signal<Upload[]>([]);
const waiting: Upload[] = [];
let senders = 0;
let watching = false;

export const problemOf = ({ refusal, document }: Upload) => refusal ?? document?.error;
export const hasFailed = ({ refusal, document }: Upload) => !!refusal || document?.status === "failed";
export const isSettled = ({ refusal, document }: Upload) => !!refusal || (!!document && document.status !== "queued");

/** Without `sharing`, a new document is private, and one that the library already has stays as it is. */
export function upload(files: File[], sharing?: Sharing): void {
  const added = files.map((file) => ({ file, sharing }));
  const unread = uploads.peek().filter((one) => !isSettled(one) || problemOf(one));
  if (added.length > 0) uploads.value = [...unread, ...added];
  for (const one of added) waiting.push(one);
  while (senders < AT_ONCE && waiting.length > 0) void sendWaiting();
}

async function sendWaiting(): Promise<void> {
  senders++;
  for (let next = waiting.shift(); next; next = waiting.shift()) {
    try {
      next.document = await api.post<LibraryDocument>("/documents", formOf(next.file, next.sharing));
      documents.putFirst(next.document);
      void watch();
    } catch (error) {
      next.refusal = messageOf(error);
    }
    uploads.value = [...uploads.peek()];
  }
  senders--;
}

/** Follows each document until it can be asked about. */
async function watch(): Promise<void> {
  if (watching) return;
  watching = true;
  const queued = () => uploads.peek().flatMap(({ document }) => (document?.status === "queued" ? [document] : []));
  while (queued().length > 0) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS / 2));
    const news = await poll(queued()).catch(() => null);
    uploads.value = uploads.peek().filter((one) => {
      if (!one.document || !news?.has(one.document.id)) return true;
      one.document = news.get(one.document.id);
      return one.document;
    });
  }
  watching = false;
}

addEventListener("beforeunload", (event) => senders > 0 && event.preventDefault());
