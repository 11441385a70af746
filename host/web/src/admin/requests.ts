import { type Inputs, useEffect, useMemo, useRef, useState } from "preact/hooks";
import { messageOf } from "../shared/api";
import { Listing } from "../shared/Listing";

export interface Request<T> {
  /** The last reply. It stays while the next one is on its way. */
  data?: T;
  problem?: string;
  busy: boolean;
  run: () => Promise<void>;
}

/** A request that is made on demand. Only the latest one's reply counts. */
export function useRequest<T>(send: () => Promise<T>): Request<T> {
  const [state, setState] = useState<Omit<Request<T>, "run">>({ busy: false });
  const latest = useRef(0);
  async function run() {
    const turn = ++latest.current;
    setState(({ data }) => ({ data, busy: true }));
    const outcome = await send().then(
      (data) => ({ data }),
      (error) => ({ problem: messageOf(error) }),
    );
    if (turn === latest.current) setState({ ...outcome, busy: false });
  }
  return { ...state, run };
}

/** A request that is made at once, and again once `inputs` have changed and then rested for `pauseMs`. */
export function useFetched<T>(send: () => Promise<T>, inputs: Inputs, pauseMs = 0): Request<T> {
  const request = useRequest(send);
  useEffect(() => {
    const timer = setTimeout(request.run, request.data === undefined ? 0 : pauseMs);
    return () => clearTimeout(timer);
  }, inputs);
  return request;
}

/** A paged list, loaded again whenever its filter changes. */
export function useListing<T>(path: string, keyOf: (item: T) => string, filter: Record<string, string>) {
  const listing = useMemo(() => new Listing(path, keyOf), []);
  const loaded = useFetched(() => listing.load(filter), Object.values(filter));
  return { ...loaded, listing, data: loaded.problem ? undefined : (listing.items.value ?? undefined) };
}
