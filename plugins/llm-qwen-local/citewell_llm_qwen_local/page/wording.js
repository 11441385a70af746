const PHRASES = {
  server: ["Server", "服务器"],
  models: ["What it serves", "可用模型"],
  requests: ["Budgets and timeouts", "预算与超时"],
  usualAddress: ["Use the usual address of", "填入常用地址"],
  vllmFlags: ["For reasoning and search to work, start vLLM with", "要使用思考和检索，启动 vLLM 时请加上"],
  discover: ["Discover models", "发现模型"],
  asking: [(url) => `Asking ${url}…`, (url) => `正在查询 ${url}…`],
  found: [
    (listed, added) => `Models on the server: ${listed}. New to this list: ${added}.`,
    (listed, added) => `服务器上有 ${listed} 个模型，新加入列表 ${added} 个。`,
  ],
};

/** For the fields that only this route has; the host has labels for the rest. */
const LABELS = {
  "models[].preserveThinking": ["Preserve thinking", "保留思考内容"],
  "models[].reasoning": ["Reasoning efforts", "思考强度"],
  "models[].reasoning.offMode": ["How off is sent", "关闭思考的方式"],
  "models[].sampling": ["Sampling", "采样参数"],
  "models[].sampling.thinking": ["While thinking", "思考时"],
  "models[].sampling.nonThinking": ["While not thinking", "不思考时"],
};
for (const mode of ["thinking", "nonThinking"]) {
  LABELS[`models[].sampling.${mode}.temperature`] = ["Temperature", "温度"];
  LABELS[`models[].sampling.${mode}.topP`] = ["Top P", "Top P"];
  LABELS[`models[].sampling.${mode}.topK`] = ["Top K", "Top K"];
  LABELS[`models[].sampling.${mode}.presencePenalty`] = ["Presence penalty", "存在惩罚"];
}

export function wording(locale) {
  const column = locale === "zh" ? 1 : 0;
  const mapped = (table, pick) =>
    Object.fromEntries(Object.entries(table).map(([key, pair]) => [key, pick(pair[column])]));
  return { ...mapped(PHRASES, (phrase) => phrase), labels: mapped(LABELS, (label) => ({ label })) };
}
