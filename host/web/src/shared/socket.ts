import { signal } from "@preact/signals";
import { token } from "./api";
import { refreshMe } from "./session";

const PING_EVERY_MS = 15_000;
const LONGEST_WAIT_MS = 10_000;

/** The chat socket, kept open. Each new connection begins with a `ready` frame. */
export class Socket<Frame extends { type: string }> {
  readonly connected = signal(false);
  #link?: WebSocket;
  #failures = 0;
  #awaitingPong = false;
  #retry?: number;

  constructor(private readonly onFrame: (frame: Frame) => void) {}

  open(): void {
    token.subscribe(() => this.#connect());
    setInterval(() => this.#ping(), PING_EVERY_MS);
    const hurry = () => this.connected.peek() || document.hidden || this.#connect();
    addEventListener("online", hurry);
    document.addEventListener("visibilitychange", hurry);
  }

  /** Does nothing while disconnected: send again on `ready` whatever must arrive. */
  send(frame: object): void {
    if (this.#link?.readyState === WebSocket.OPEN) this.#link.send(JSON.stringify(frame));
  }

  #connect(): void {
    this.#drop();
    if (!token.peek()) return;
    const link = new WebSocket(`${location.origin.replace("http", "ws")}/ws/chat?token=${token.peek()}`);
    link.onclose = () => this.#reconnect();
    link.onmessage = ({ data }) => {
      this.#failures = 0;
      this.#awaitingPong = false;
      this.connected.value = true;
      this.onFrame(JSON.parse(data));
    };
    this.#link = link;
  }

  #drop(): void {
    clearTimeout(this.#retry);
    this.connected.value = false;
    this.#awaitingPong = false;
    if (!this.#link) return;
    this.#link.onclose = this.#link.onmessage = null;
    this.#link.close();
    this.#link = undefined;
  }

  #reconnect(): void {
    this.#drop();
    // A browser hides why a handshake failed; over HTTP, a dead token is a 401 and signs the user out.
    if (this.#failures > 0) refreshMe().catch(() => {});
    const wait = Math.min(250 * 2 ** this.#failures++, LONGEST_WAIT_MS);
    this.#retry = window.setTimeout(() => this.#connect(), wait * (0.5 + Math.random() / 2));
  }

  /** A link that died silently, as after a laptop sleeps, never fires `close`. */
  #ping(): void {
    if (this.#awaitingPong) {
      this.#reconnect();
    } else if (this.#link) {
      this.#awaitingPong = true;
      this.send({ type: "ping" });
    }
  }
}
