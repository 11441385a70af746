import { Icon } from "../../shared/Icon";
import { strings } from "../../shared/locale";
import { Problem, RequestButton } from "../parts";
import { type Request, useRequest } from "../requests";
import { rpc } from "../rpc";
import type { Draft } from "./draft";
import type { Path } from "./json";

const t = strings({
  test: ["Test connection", "测试连接"],
  works: [(model: string) => `${model} works.`, (model: string) => `${model} 连接正常。`],
  fails: ["The test found a problem.", "测试发现了问题。"],
  passed: ["Passed", "通过"],
  failed: ["Failed", "未通过"],
});

const CHECKS: Record<string, string> = strings({
  streaming: ["Streaming", "流式输出"],
  reasoning: ["Reasoning", "思考"],
  tools: ["Tools", "工具调用"],
  effort: ["Effort", "思考强度"],
  images: ["Images", "图片"],
});

/** `effort:low` as "Effort low". */
const nameOf = (check: string) => check.replace(/^(\w+):?/, (_, kind) => `${CHECKS[kind] ?? kind} `).trim();

interface Outcome {
  model: string;
  ok: boolean;
  checks: { name: string; ok: boolean; detail: string }[];
}

/** Tries a route: as it is saved, or as the record at `path` in `draft` would have it. */
export function useProbe(route?: string, draft?: Draft, path: Path = []): Request<Outcome> {
  return useRequest(() =>
    rpc<Outcome>("llm.probe", {
      route,
      draft: draft?.value.value,
      apiKey: draft
        ?.credentials(path)
        .map((ref) => draft.keys.value[ref]?.trim())
        .find(Boolean),
    }),
  );
}

export function ProbeButton({ probe }: { probe: Request<Outcome> }) {
  return <RequestButton request={probe} label={t.test} />;
}

export function ProbeResult({ probe: { data, problem, busy } }: { probe: Request<Outcome> }) {
  if (problem) return <Problem>{problem}</Problem>;
  if (!data || busy) return null;
  return (
    <div class={`notice lines ${data.ok ? "success" : "danger"}`} role="status">
      <strong>{data.ok ? t.works(data.model) : t.fails}</strong>
      {data.checks.map(({ name, ok, detail }) => (
        <p key={name} class="row">
          <Icon name={ok ? "check" : "close"} />
          <span class="visually-hidden">{ok ? t.passed : t.failed}</span>
          <span>
            {nameOf(name)}
            {detail && `: ${detail}`}
          </span>
        </p>
      ))}
    </div>
  );
}
