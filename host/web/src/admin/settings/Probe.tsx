import { Fragment } from "preact";
import { useState } from "preact/hooks";
import { Dialog } from "../../shared/Dialog";
import { Icon } from "../../shared/Icon";
import { strings } from "../../shared/locale";
import { useLoad } from "../../shared/useLoad";
import { Problem } from "../parts";
import { rpc } from "../rpc";
import type { Draft } from "./draft";
import type { Path } from "./json";

const t = strings({
  test: ["Test connection", "测试连接"],
  works: [(model: string) => `${model} works.`, (model: string) => `${model} 连接正常。`],
  fails: [(model: string) => `${model} did not pass every check.`, (model: string) => `${model} 有检查未通过。`],
  running: ["Asking the model a few short questions…", "正在向模型提几个简短的问题…"],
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

interface ProbeProps {
  route: string;
  draft?: Draft;
  /** Where in the draft the route is described. */
  path?: Path;
}

/** Tries a route as it is saved, or as a draft would have it. */
export function TestConnection(props: ProbeProps) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button type="button" class="button" onClick={() => setOpen(true)}>
        {t.test}
      </button>
      {isOpen && (
        <Dialog wide title={t.test} onClose={() => setOpen(false)}>
          <div class="stack" role="status">
            <Probe {...props} />
          </div>
        </Dialog>
      )}
    </>
  );
}

function Probe({ route, draft, path }: ProbeProps) {
  const apiKey = draft
    ?.credentials(path)
    .map((ref) => draft.keys.value[ref]?.trim())
    .find(Boolean);
  const probe = useLoad(() => rpc<Outcome>("llm.probe", { route, draft: draft?.value.value, apiKey }), []);
  if (probe.problem) return <Problem>{probe.problem}</Problem>;
  if (!probe.value) {
    return (
      <p class="row muted">
        <span class="spinner" />
        {t.running}
      </p>
    );
  }
  const { model, ok, checks } = probe.value;
  return (
    <>
      <p class={`notice ${ok ? "success" : "danger"}`}>{ok ? t.works(model) : t.fails(model)}</p>
      <dl class="probe">
        {checks.map((check) => (
          <Fragment key={check.name}>
            <dt class={`badge ${check.ok ? "success" : "danger"}`}>
              <Icon name={check.ok ? "check" : "close"} />
              <span class="visually-hidden">{check.ok ? t.passed : t.failed}</span>
              {nameOf(check.name)}
            </dt>
            <dd>{check.detail}</dd>
          </Fragment>
        ))}
      </dl>
    </>
  );
}
