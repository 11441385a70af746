import { useRef } from "preact/hooks";
import { Icon } from "./Icon";

const PAUSE_MS = 200;

/** Calls `onSearch` whenever the typing pauses. */
export function SearchBox({ label, onSearch }: { label: string; onSearch: (query: string) => void }) {
  const timer = useRef(0);
  function schedule(query: string) {
    clearTimeout(timer.current);
    timer.current = window.setTimeout(() => onSearch(query.trim()), PAUSE_MS);
  }
  return (
    <div class="search-box">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        onInput={(event) => schedule(event.currentTarget.value)}
      />
    </div>
  );
}
