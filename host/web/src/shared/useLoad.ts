import { useEffect, useMemo, useState } from "preact/hooks";
import { messageOf } from "./api";

interface Loaded<T> {
  value?: T;
  problem?: string;
}

/** The outcome of `load` for these inputs, and never that for earlier ones. */
export function useLoad<T>(load: (signal: AbortSignal) => Promise<T>, inputs: unknown[]): Loaded<T> {
  const attempt = useMemo(() => new AbortController(), inputs);
  const [outcome, setOutcome] = useState<Loaded<T> & { attempt?: AbortController }>({});
  useEffect(() => {
    load(attempt.signal)
      .then(
        (value) => ({ value }),
        (error) => ({ problem: messageOf(error) }),
      )
      .then((loaded) => attempt.signal.aborted || setOutcome({ ...loaded, attempt }));
    return () => attempt.abort();
  }, [attempt]);
  return outcome.attempt === attempt ? outcome : {};
}
