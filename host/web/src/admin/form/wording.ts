/** The label, help and error of a field, in the reader's language. */

import { formatNumber, locale, strings } from "../../shared/locale";
import { equal } from "../settings/json";
import type { FieldState } from "./context";

/** The keys of the host's sections and of the SDK's route settings. */
const known: Record<string, string> = strings({
  apiKeyEnv: ["API key", "API 密钥"],
  baseURL: ["Endpoint", "接口地址"],
  contextWindow: ["Context window", "上下文长度"],
  defaultContextWindow: ["Default context window", "默认上下文长度"],
  defaultEffort: ["Default effort", "默认强度"],
  description: ["Description", "说明"],
  efforts: ["Efforts", "强度档位"],
  embedder: ["Embedder", "向量模型"],
  endpoints: ["Endpoints", "接口列表"],
  engine: ["Search engine", "检索引擎"],
  fallbacks: ["Fallback order", "备用顺序"],
  guidance: ["Guidance from feedback", "反馈指引"],
  howToAnswer: ["How to answer", "如何回答"],
  howToSearch: ["How to search", "如何检索"],
  id: ["ID", "标识"],
  imageMaxBytes: ["Bytes per image", "单图字节上限"],
  imageMaxPixels: ["Pixels per image", "单图像素上限"],
  initialDelayMs: ["First pause (ms)", "首次等待（毫秒）"],
  initialTokenBalance: ["Starting token balance", "初始 token 余额"],
  ipRequestsPerMinute: ["Requests per address a minute", "每个 IP 每分钟请求数"],
  knowledgeFirst: ["Knowledge first", "知识库优先"],
  maxConcurrent: ["Answers at once", "并发回答数"],
  maxDelayMs: ["Longest pause (ms)", "最长等待（毫秒）"],
  maxRequestImageBytes: ["Image budget per request", "单次请求图片预算"],
  maxRetries: ["Retries", "重试次数"],
  maxRounds: ["Tool rounds", "工具轮数"],
  maxTokens: ["Longest reply", "最大输出"],
  maxToolCalls: ["Tool calls", "工具调用次数"],
  messagesPerDay: ["Questions a day", "每天提问数"],
  messagesPerMinute: ["Questions a minute", "每分钟提问数"],
  model: ["Model", "模型"],
  models: ["Models", "模型列表"],
  multimodal: ["Multimodal", "多模态"],
  name: ["Name", "名称"],
  noSearch: ["When not to search", "何时不检索"],
  orgTag: ["Org tag", "组织标签"],
  owner: ["Owner", "所有者"],
  path: ["Path", "路径"],
  reasoning: ["Reasoning", "思考"],
  retryPolicy: ["Retry policy", "重试策略"],
  rules: ["Rules", "基本规则"],
  streamIdleTimeoutMs: ["Idle timeout (ms)", "无响应超时（毫秒）"],
  templates: ["Templates", "模板"],
  toolTimeoutSeconds: ["Tool timeout (s)", "工具超时（秒）"],
  url: ["URL", "地址"],
  visibility: ["Visibility", "可见范围"],
  watch: ["Watched folders", "同步的文件夹"],
  windowMessages: ["Earlier messages sent", "携带的历史消息数"],
  wire: ["Sent as", "发送值"],
});

const t = strings({
  required: ["This is required.", "此项必填。"],
  integer: ["Enter a whole number.", "请输入整数。"],
  number: ["Enter a number.", "请输入数字。"],
  minimum: [(n: string) => `Enter ${n} or more.`, (n: string) => `不能小于 ${n}。`],
  maximum: [(n: string) => `Enter ${n} or less.`, (n: string) => `不能大于 ${n}。`],
  exclusiveMinimum: [(n: string) => `Enter more than ${n}.`, (n: string) => `必须大于 ${n}。`],
  exclusiveMaximum: [(n: string) => `Enter less than ${n}.`, (n: string) => `必须小于 ${n}。`],
  uri: [
    "Enter an address that starts with http:// or https://, with no password or query in it.",
    "请输入以 http:// 或 https:// 开头的地址，不要包含密码或查询参数。",
  ],
});

export function labelOf({ path, shape, hint }: FieldState): string {
  const key = `${path.at(-1)}`;
  const title = (locale.value === "zh" && shape["x-title-zh"]) || shape.title;
  const name = shape.format === "credential" ? key.replace(/Env$/, "") : key;
  const words = name.replace(/(?<=[a-z\d])[A-Z](?![A-Z])/g, (letter) => ` ${letter.toLowerCase()}`);
  const spelledOut = words.replace(/([a-z])([A-Z])/g, "$1 $2").replace(/^./, (letter) => letter.toUpperCase());
  return hint.label ?? title ?? (Object.hasOwn(known, key) ? (known[key] as string) : spelledOut);
}

export function helpOf(field: FieldState): string | undefined {
  const help = (locale.value === "zh" && field.shape["x-description-zh"]) || field.shape.description;
  return help === labelOf(field) ? undefined : help;
}

/** Why the server refused this field. Where the schema shows the cause, it is put in plainer words. */
export function errorOf(field: FieldState): string | undefined {
  const refusal = field.draft.refusal.value;
  return refusal && equal(refusal.path, field.path) ? (explain(field) ?? refusal.message) : undefined;
}

function explain({ shape, value }: FieldState): string | undefined {
  if (value === undefined || value === "") return shape.isRequired ? t.required : undefined;
  if (value === null) return undefined;
  if (shape.format === "uri" && !/^https?:\/\/[^\s?#@]+$/.test(`${value}`)) return t.uri;
  if (shape.type === "integer" && !Number.isInteger(value)) return t.integer;
  if (typeof value !== "number") return shape.type === "number" ? t.number : undefined;
  const broken = {
    minimum: (bound: number) => value < bound,
    maximum: (bound: number) => value > bound,
    exclusiveMinimum: (bound: number) => value <= bound,
    exclusiveMaximum: (bound: number) => value >= bound,
  };
  for (const name of Object.keys(broken) as (keyof typeof broken)[]) {
    const bound = shape[name];
    if (bound !== undefined && broken[name](bound)) return t[name](formatNumber(bound));
  }
  return undefined;
}
