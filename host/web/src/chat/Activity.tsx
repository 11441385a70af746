import { useState } from "preact/hooks";
import { Icon } from "../shared/Icon";
import { strings } from "../shared/locale";
import type { ToolCall, Turn } from "./state/turn";

const t = strings({
  waiting: ["Working…", "正在处理…"],
  thinking: ["Thinking…", "正在思考…"],
  reasoning: ["Reasoning", "思考过程"],
  failed: ["failed", "失败"],
});

const tools: Record<string, string | undefined> = strings({
  search_knowledge: ["Search", "搜索"],
  generate_summary: ["Summary", "总结"],
  knowledge_stats: ["Library statistics", "知识库统计"],
  submit_feedback: ["Noting your preference", "记录你的偏好"],
});

/** What the model does on the way to its answer. */
export function Activity({ turn }: { turn: Turn }) {
  const running = turn.status === "running";
  const silent = running && !turn.answer && !turn.tools.some((call) => call.status === "running");
  if (!silent && !turn.reasoning && turn.tools.length === 0) return null;
  return (
    <div class="activity">
      {turn.reasoning && <Reasoning text={turn.reasoning} going={silent} />}
      {turn.tools.map((call, at) => (
        <Call key={at} call={call} going={running && call.status === "running"} />
      ))}
      {silent && !turn.reasoning && (
        <p class="step">
          <span class="spinner" />
          {t.waiting}
        </p>
      )}
    </div>
  );
}

function Reasoning({ text, going }: { text: string; going: boolean }) {
  const [open, setOpen] = useState(false);
  return (
    <details class="reasoning" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary class="step">
        {going ? <span class="spinner" /> : <Icon name="chevronRight" />}
        {going ? t.thinking : t.reasoning}
        {going && !open && (
          <span class="glimpse" aria-hidden="true">
            {text.slice(-200)}
          </span>
        )}
      </summary>
      {open && <p>{text.trim()}</p>}
    </details>
  );
}

function Call({ call: { name, query, status }, going }: { call: ToolCall; going: boolean }) {
  return (
    <p class="step">
      {going ? <span class="spinner" /> : <Icon name={status === "failed" ? "alert" : query ? "search" : "plug"} />}
      {Object.hasOwn(tools, name) ? tools[name] : name}
      {query && (
        <q class="ellipsis" title={query}>
          {query}
        </q>
      )}
      {status === "failed" && <span class="badge danger">{t.failed}</span>}
    </p>
  );
}
