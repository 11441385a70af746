import { api, messageOf } from "../../shared/api";
import { strings } from "../../shared/locale";
import { chosenTemplate, effort, model } from "./choices";
import type { Conversation } from "./conversations";
import { draftOf } from "./draft";
import { ask, type Question, type Refusal } from "./generations";
import { inLibrary, linkTo, openId, replaceRoute } from "./route";
import { thread } from "./thread";
import type { Turn } from "./turn";

const LONGEST_QUESTION = 100_000;

const t = strings({
  BUSY: ["The server is busy. Try again in a moment.", "系统繁忙，请稍后重试。"],
  QUOTA_EXCEEDED: [
    "Your token balance does not cover this question. Ask an admin for more.",
    "Token 余额不足以回答这个问题，请联系管理员。",
  ],
  RATE_LIMITED: [
    (wait: string) => `You have reached the limit on questions. Try again ${wait}.`,
    (wait: string) => `提问次数已达上限，请在${wait}重试。`,
  ],
  tooLong: [
    "A question can have 100,000 characters at most. Add longer text to the library as a file.",
    "问题最多 100,000 个字符。更长的内容请作为文件添加到知识库。",
  ],
});

/** Asks what is in the open conversation's draft. Whatever goes wrong, the text ends up in a draft again. */
export async function askDraft(): Promise<void> {
  let conversationId = openId.peek();
  const draft = draftOf(conversationId);
  draft.problem.value = [...draft.text.peek()].length > LONGEST_QUESTION ? t.tooLong : "";
  if (draft.problem.peek()) return;
  const taken = draft.take();
  try {
    conversationId ||= await startConversation();
    if (await send({ conversationId, ...taken })) return;
  } catch (error) {
    draft.problem.value = messageOf(error);
  }
  draftOf(conversationId).restore(taken);
}

/** Answers a turn again, or with `text` a reworded question in its place. Gives whether the server took it. */
export function askAgain({ conversationId, generationId, question, attachments }: Turn, text = question) {
  return send({ conversationId, text, attachments, replaces: generationId });
}

async function startConversation(): Promise<string> {
  const { conversationId } = await api.post<Conversation>("/conversations", { template: chosenTemplate.peek() });
  if (!openId.peek() && !inLibrary.peek()) {
    draftOf(conversationId).restore(draftOf("").take());
    replaceRoute(linkTo(conversationId));
  }
  return conversationId;
}

async function send(question: Question): Promise<boolean> {
  const { problem } = draftOf(question.conversationId);
  problem.value = "";
  const { turn, outcome } = ask({ ...question, model: model.peek()?.id, effort: effort.peek() });
  if (question.conversationId === openId.peek()) thread.peek().add(turn);
  const refusal = await outcome;
  if (!refusal) return true;
  thread.peek().drop(turn);
  problem.value = explain(refusal);
  return false;
}

function explain({ code, message, retryAfterSeconds: seconds }: Refusal): string {
  if (code === "BUSY" || code === "QUOTA_EXCEEDED") return t[code];
  if (code !== "RATE_LIMITED" || !seconds) return message;
  const [size, unit] =
    seconds > 5400 ? [3600, "hour" as const] : seconds > 90 ? [60, "minute" as const] : [1, "second" as const];
  return t.RATE_LIMITED(
    new Intl.RelativeTimeFormat(document.documentElement.lang).format(Math.ceil(seconds / size), unit),
  );
}
