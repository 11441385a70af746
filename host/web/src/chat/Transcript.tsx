import type { Signal } from "@preact/signals";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { IconButton } from "../shared/Icon";
import { strings } from "../shared/locale";
import { report } from "../shared/Toasts";
import { awaited, shown, thread } from "./state/thread";
import type { Turn } from "./state/turn";
import { TurnView } from "./TurnView";

const NEAR_END_PX = 40;

const t = strings({
  conversation: ["Conversation", "对话"],
  earlier: ["Show earlier questions", "显示更早的问题"],
  toEnd: ["Go to the end", "回到底部"],
  answering: ["Answering…", "正在回答…"],
});

export function Transcript() {
  const turns = shown.value;
  const last = turns.at(-1);
  const older = thread.value.older.value;
  const { frame, following, onScroll, toEnd } = useFollowing();
  useLayoutEffect(() => {
    if (last?.peek().generationId === "") toEnd();
  }, [last]);

  // Earlier turns go in above, so the distance to the end is what must stay. Safari would not see to it by itself.
  const fromEnd = frame.current && frame.current.scrollHeight - frame.current.scrollTop;
  useLayoutEffect(() => {
    if (frame.current && fromEnd) frame.current.scrollTop = frame.current.scrollHeight - fromEnd;
  }, [turns[0]]);

  const earlier = useRef<HTMLButtonElement>(null);
  const loadOlder = () => thread.peek().loadOlder().catch(report);
  useEffect(() => {
    const options = { root: frame.current, rootMargin: "800px" };
    const observer = new IntersectionObserver(([entry]) => entry?.isIntersecting && loadOlder(), options);
    if (earlier.current) observer.observe(earlier.current);
    return () => observer.disconnect();
  }, [older]);

  return (
    <div class="transcript">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it must scroll by keyboard */}
      <section ref={frame} class="scroller" aria-label={t.conversation} tabIndex={0} onScroll={onScroll}>
        <div class="turns">
          {older && (
            <button ref={earlier} type="button" class="button quiet small" onClick={loadOlder}>
              {t.earlier}
            </button>
          )}
          {turns.map((turn) => (
            <TurnView key={turn} turn={turn} last={turn === last} />
          ))}
        </div>
      </section>
      {!following && <IconButton class="icon-button to-end" icon="arrowDown" label={t.toEnd} onClick={toEnd} />}
      <Announcer />
    </div>
  );
}

/** Keeps the end in view as the content grows, until the reader scrolls up. */
function useFollowing() {
  const frame = useRef<HTMLElement>(null);
  const state = useRef({ following: true, top: 0 }).current;
  const [following, setFollowing] = useState(true);

  function toEnd() {
    state.following = true;
    setFollowing(true);
    frame.current?.scrollTo({ top: frame.current.scrollHeight });
    state.top = frame.current?.scrollTop ?? 0;
  }

  function onScroll() {
    const { scrollTop, scrollHeight, clientHeight } = frame.current as HTMLElement;
    const gap = scrollHeight - scrollTop - clientHeight;
    if (scrollTop < state.top && gap > 2) state.following = false;
    else if (gap < NEAR_END_PX) state.following = true;
    state.top = scrollTop;
    setFollowing(state.following);
  }

  useLayoutEffect(() => {
    const element = frame.current as HTMLElement;
    const observer = new ResizeObserver(() => state.following && toEnd());
    for (const box of [element, ...element.children]) observer.observe(box);
    return () => observer.disconnect();
  }, []);
  return { frame, following, onScroll, toEnd };
}

/** A screen reader gets each answer once, whole, rather than piece by piece. */
function Announcer() {
  const watched = useRef<Signal<Turn> | undefined>(undefined);
  watched.current = awaited.value ?? watched.current;
  const turn = watched.current?.peek();
  return (
    <p class="visually-hidden" aria-live="polite">
      {awaited.value ? t.answering : (turn?.error?.message ?? turn?.answer.replace(/[*#`|]/g, ""))}
    </p>
  );
}
