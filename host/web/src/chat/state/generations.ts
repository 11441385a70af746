import { batch, type Signal, signal } from "@preact/signals";
import { api } from "../../shared/api";
import { refreshMe } from "../../shared/session";
import { Socket } from "../../shared/socket";
import { blankTurn, change, effectOf, type Problem, type Turn, type TurnEvent } from "./turn";

export interface Question {
  conversationId: string;
  text: string;
  attachments: string[];
  model?: string;
  effort?: string;
  replaces?: string;
}

export type Refusal = Problem & { requestId?: string; retryAfterSeconds?: number };

type Stored = Turn & { seq: number };

type Frame =
  | TurnEvent
  | { type: "ready"; active: string[] }
  | (Refusal & { type: "error" })
  | { type: "pong" | "settings/document-updated" };

/** An answer that is under way, in any conversation. */
interface Generation {
  turn: Signal<Turn>;
  seq: number;
  stopToken?: string;
  stopping?: boolean;
  /** From when on it may have citations that the page lacks. */
  citationsDue?: number;
  /** Kept until the server takes or refuses it. */
  request?: { frame: Question & { type: "chat"; requestId: string }; settle: (refusal?: Refusal) => void };
}

interface Listeners {
  onConnected: () => void;
  onStarted: (turn: Signal<Turn>) => void;
  onSettings: () => void;
}

export const running = signal<Generation[]>([]);
export const socket = new Socket<Frame>((frame) => batch(() => receive(frame)));
let listeners: Listeners;

export function connect(given: Listeners): void {
  listeners = given;
  socket.open();
}

/** `outcome` gives the refusal, if there is one. A question asked while offline goes out once the socket is back. */
export function ask(question: Question): { turn: Signal<Turn>; outcome: Promise<Refusal | undefined> } {
  const { text, conversationId, attachments, replaces } = question;
  const generation = track(signal(blankTurn({ question: text, conversationId, attachments, replaces })));
  // `randomUUID` is missing on a page served over plain HTTP.
  const requestId = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const outcome = new Promise<Refusal | undefined>((settle) => {
    generation.request = { frame: { type: "chat", requestId, ...question }, settle };
  });
  transmit(generation);
  return { turn: generation.turn, outcome };
}

export function stop(turn: Signal<Turn>): void {
  const generation = running.peek().find((one) => one.turn === turn);
  if (!generation) return;
  generation.stopping = true;
  sendStop(generation);
}

/** The live turn for one that history calls running. */
export function follow(turn: Turn): Signal<Turn> {
  const known = find(turn.generationId);
  if (known) return known.turn;
  const generation = track(signal(turn));
  transmit(generation);
  return generation.turn;
}

function receive(frame: Frame): void {
  if ("seq" in frame) {
    advance(frame);
  } else if (frame.type === "ready") {
    for (const generationId of frame.active) if (!find(generationId)) track(signal(blankTurn({ generationId })));
    running.peek().forEach(transmit);
    listeners.onConnected();
  } else if (frame.type === "error") {
    const generation = findRequest(frame.requestId);
    if (generation) forget(generation);
    generation?.request?.settle(frame);
  } else if (frame.type === "settings/document-updated") {
    listeners.onSettings();
  }
}

function advance(event: TurnEvent): void {
  const generation = event.type === "started" ? adopt(event) : find(event.generationId);
  // A `done` that is rebuilt from the database after a crash may be numbered below what was already seen.
  if (!generation || (event.seq <= generation.seq && event.type !== "done")) return;
  const { turn } = generation;
  const streamed = turn.peek().answer;
  generation.seq = event.seq;
  change(turn, effectOf(event, turn.peek()));

  if (event.type === "started") {
    generation.stopToken = event.stopToken;
    generation.request?.settle();
    generation.request = undefined;
    sendStop(generation);
    listeners.onStarted(turn);
  } else if (event.type === "tool") {
    generation.citationsDue = 0;
  } else if (event.type === "delta" && event.channel === "text") {
    if (Date.now() >= (generation.citationsDue ?? Infinity)) loadCitations(generation);
  } else if (event.type === "done") {
    forget(generation);
    refreshMe().catch(() => {});
    if (event.text !== streamed) reload(turn, ({ reasoning, tools }) => ({ reasoning, tools }));
  }
}

/** A generation may be known by its request, by its id, by both (after a reconnect) or, from another tab, by neither. */
function adopt({ generationId, requestId }: { generationId: string; requestId: string | null }): Generation {
  const asked = findRequest(requestId);
  const followed = find(generationId);
  if (asked && followed) forget(followed);
  return asked ?? followed ?? track(signal(blankTurn({ generationId })));
}

/** Tells the server where this page stands. It is safe to repeat. */
function transmit(generation: Generation): void {
  const { request, turn, seq } = generation;
  socket.send(request?.frame ?? { type: "resume", generationId: turn.peek().generationId, after: seq });
  sendStop(generation);
}

function sendStop({ turn, stopToken, stopping }: Generation): void {
  if (stopping && stopToken) socket.send({ type: "stop", generationId: turn.peek().generationId, stopToken });
}

/** A tool's passages become citations once the model writes again, and their markers should link as they arrive. */
function loadCitations(generation: Generation): void {
  const { turn, seq } = generation;
  generation.citationsDue = undefined;
  reload(turn, (stored) => {
    // Another node knows only what was last saved.
    if (stored.seq < seq) generation.citationsDue ??= Date.now() + 1000;
    return turn.peek().status === "running" ? { citations: stored.citations } : {};
  });
}

function reload(turn: Signal<Turn>, pick: (stored: Stored) => Partial<Turn>): void {
  api
    .get<Stored>(`/generations/${turn.peek().generationId}`)
    .then((stored) => change(turn, pick(stored)), console.warn);
}

function track(turn: Signal<Turn>): Generation {
  const generation = { turn, seq: -1 };
  running.value = [...running.peek(), generation];
  return generation;
}

function forget(generation: Generation): void {
  running.value = running.peek().filter((other) => other !== generation);
}

function find(generationId: string): Generation | undefined {
  return running.peek().find(({ turn }) => turn.peek().generationId === generationId);
}

function findRequest(requestId?: string | null): Generation | undefined {
  return running.peek().find(({ request }) => request && request.frame.requestId === requestId);
}
