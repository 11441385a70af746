import { locale } from "./locale";
import { stored } from "./stored";
import { common } from "./strings";

/** Empty while signed out. */
export const token = stored("token", "");

export class ApiError extends Error {
  constructor(
    message: string,
    readonly code: string,
    readonly status = 0,
  ) {
    super(message);
  }
}

export interface Page<T> {
  items: T[];
  next: string | null;
}

type Query = Record<string, string | number | boolean | string[] | null | undefined>;

function withQuery(path: string, query: Query): string {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value ?? []].flat().map((one) => [name, `${one}`]));
  return pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path;
}

async function request(method: string, path: string, body?: object): Promise<Response> {
  const bearer = token.peek();
  const isJson = body && !(body instanceof FormData);
  const response = await fetch(`/api/v1${path}`, {
    method,
    body: isJson ? JSON.stringify(body) : body,
    headers: {
      "Accept-Language": locale.peek(),
      ...(bearer && { Authorization: `Bearer ${bearer}` }),
      ...(isJson && { "Content-Type": "application/json" }),
    },
  }).catch(() => {
    throw new ApiError(common.unreachable, "UNREACHABLE");
  });
  if (response.ok) return response;
  if (response.status === 401 && token.peek() === bearer) token.value = "";
  // A proxy's error page is not a problem document.
  const problem = await response.json().catch(() => ({}));
  const message = problem.detail ?? problem.title ?? `HTTP ${response.status} ${response.statusText}`;
  throw new ApiError(message, problem.code ?? "HTTP_ERROR", response.status);
}

async function json<T>(method: string, path: string, body?: object): Promise<T> {
  const text = await (await request(method, path, body)).text();
  return text ? JSON.parse(text) : (undefined as T);
}

/** Calls under /api/v1. A body is sent as JSON unless it is FormData; a failure is an ApiError. */
export const api = {
  get: <T>(path: string, query: Query = {}) => json<T>("GET", withQuery(path, query)),
  post: <T>(path: string, body: object = {}) => json<T>("POST", path, body),
  put: <T>(path: string, body: object) => json<T>("PUT", path, body),
  patch: <T>(path: string, body: object) => json<T>("PATCH", path, body),
  delete: (path: string) => json<void>("DELETE", path),
  blob: async (path: string) => (await request("GET", path)).blob(),

  /** Every item of a paged list. */
  async all<T>(path: string, query: Query = {}): Promise<T[]> {
    const items: T[] = [];
    let cursor: string | null = null;
    do {
      const page: Page<T> = await api.get(path, { ...query, limit: 500, cursor });
      items.push(...page.items);
      cursor = page.next;
    } while (cursor);
    return items;
  },
};

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
