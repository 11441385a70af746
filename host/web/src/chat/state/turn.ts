import type { Signal } from "@preact/signals";
import type { Citation } from "../../source/source";

export interface Problem {
  code: string;
  message: string;
}

export interface ToolCall {
  name: string;
  query: string | null;
  status: "running" | "done" | "failed";
}

export type Citations = Record<string, Citation | { unavailable: true }>;

export interface Turn {
  /** Empty until the server has taken the question. */
  generationId: string;
  conversationId: string;
  question: string;
  attachments: string[];
  answer: string;
  reasoning: string;
  status: "running" | "completed" | "stopped" | "failed" | "interrupted";
  citations: Citations;
  passages?: Citations[string][] | null;
  tools: ToolCall[];
  notices: Problem[];
  model?: string | null;
  error?: Problem | null;
  rating?: "up" | "down" | null;
  superseded?: boolean;
  replaces?: string | null;
}

export type Started = Pick<Turn, "conversationId" | "question" | "attachments" | "replaces"> & {
  type: "started";
  stopToken: string;
  requestId: string | null;
};
type Delta = { type: "delta"; channel: "text" | "reasoning"; text: string };
type Tool = ToolCall & { type: "tool"; call: number };
type Done = Pick<Turn, "status" | "citations" | "passages" | "notices" | "model" | "error"> & {
  type: "done";
  text: string;
};

export type TurnEvent = (Started | Delta | Tool | Done) & { generationId: string; seq: number };

export function blankTurn(known: Partial<Turn>): Turn {
  const texts = { generationId: "", conversationId: "", question: "", answer: "", reasoning: "" };
  return { ...texts, status: "running", attachments: [], citations: {}, tools: [], notices: [], ...known };
}

export function change(turn: Signal<Turn>, changes: Partial<Turn>): void {
  turn.value = { ...turn.peek(), ...changes };
}

/** What an event changes in its turn. */
export function effectOf(event: TurnEvent, turn: Turn): Partial<Turn> {
  switch (event.type) {
    case "started": {
      const { generationId, conversationId, question, attachments, replaces } = event;
      return blankTurn({ generationId, conversationId, question, attachments, replaces });
    }
    case "delta":
      return event.channel === "text"
        ? { answer: turn.answer + event.text }
        : { reasoning: turn.reasoning + event.text };
    case "tool":
      return { tools: Object.assign([...turn.tools], { [event.call]: event }) };
    case "done": {
      const { text, status, citations, passages, notices, model, error } = event;
      return { answer: text, status, citations, passages, notices, model, error };
    }
  }
}
