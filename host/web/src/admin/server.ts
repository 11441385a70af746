/** What the server is running on, kept current. */

import { signal } from "@preact/signals";
import { api } from "../shared/api";
import { Socket } from "../shared/socket";
import { rpc } from "./rpc";
import { equal, type JsonRecord } from "./settings/json";
import type { Schema } from "./settings/schema";

/** A broken file, a tripped breaker and an installed plugin are not announced on the socket. */
const POLL_MS = 4000;

export interface Section {
  namespace: string;
  schema: Schema;
  value: JsonRecord;
  revision: number;
  /** Why defaults stand in for some of `value`. */
  problem: string | null;
  page: { title: string; url: string } | null;
}

export interface Provider {
  route: string;
  namespace: string;
  active: boolean;
  breaker: "closed" | "open" | "half-open";
  lastError: { code: string; message: string } | null;
}

export interface Plugin {
  name: string;
  version: string;
  description: string;
  source: "bundled" | "environment" | "installed";
  state: "active" | "disabled" | "failed";
  error: string | null;
  restartNeeded: boolean;
}

export interface Update {
  namespace: string;
  revision: number;
}

async function describe() {
  const [settings, routes, plugins, models] = await Promise.all([
    rpc<{ sections: Section[]; file: { path: string; problem: { line: number | null; message: string } | null } }>(
      "settings.describe",
    ),
    rpc<{ providers: Provider[] }>("llm.providers"),
    rpc<{ plugins: Plugin[]; installAllowed: boolean }>("plugins.list"),
    api.get<{ default: string | null; items: { id: string; name: string }[] }>("/models"),
  ]);
  return { ...settings, ...routes, ...plugins, defaultModel: models.default, models: models.items };
}

export type Server = Awaited<ReturnType<typeof describe>>;

/** Pages are rendered only once this has been loaded. */
export const server = signal(undefined as unknown as Server);
export const lastUpdate = signal<Update | null>(null);

let running: Promise<unknown> = Promise.resolve();
let queued: Promise<void> | undefined;

/** Resolves once `server` is no older than this call. A burst of calls shares one request. */
export function refresh(): Promise<void> {
  queued ??= running.then(async () => {
    queued = undefined;
    const latest = await describe();
    if (!equal(latest, server.peek())) server.value = latest;
  });
  running = queued.catch(() => {});
  return queued;
}

export async function follow(): Promise<void> {
  await refresh();
  // The next poll makes up for a failure.
  const catchUp = () => refresh().catch(() => {});
  new Socket<Update & { type: string }>(({ type, namespace, revision }) => {
    if (type === "settings/document-updated") lastUpdate.value = { namespace, revision };
    if (type === "settings/document-updated" || type === "ready") catchUp();
  }).open();
  setInterval(() => document.hidden || catchUp(), POLL_MS);
}

export function sectionOf(namespace: string): Section | undefined {
  return server.value.sections.find((section) => section.namespace === namespace);
}

export function modelsOf(route: string): Server["models"] {
  return server.value.models.filter(({ id }) => id.startsWith(`${route}/`));
}
