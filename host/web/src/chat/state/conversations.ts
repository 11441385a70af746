import { signal } from "@preact/signals";
import { api } from "../../shared/api";
import { Listing } from "../../shared/Listing";
import { NEW_CHAT, openId, replaceRoute } from "./route";

export interface Conversation {
  conversationId: string;
  title: string;
  status: "ACTIVE" | "ARCHIVED";
  template: string | null;
  updatedAt: string;
}

export const conversations = new Listing<Conversation>("/conversations", (one) => one.conversationId);
/** The open conversation, which the list may not hold. */
export const current = signal<Conversation | null>(null);

export async function loadCurrent(): Promise<void> {
  if (openId.peek()) keepIfOpen(await api.get<Conversation>(`/conversations/${openId.peek()}`));
}

export async function edit({ conversationId }: Conversation, changes: Partial<Conversation>): Promise<void> {
  const edited = await api.patch<Conversation>(`/conversations/${conversationId}`, changes);
  if (changes.status) conversations.remove(edited);
  else conversations.update(edited);
  keepIfOpen(edited);
}

export async function remove(conversation: Conversation): Promise<void> {
  await api.delete(`/conversations/${conversation.conversationId}`);
  conversations.remove(conversation);
  if (openId.peek() === conversation.conversationId) replaceRoute(NEW_CHAT);
}

function keepIfOpen(conversation: Conversation): void {
  if (conversation.conversationId === openId.peek()) current.value = conversation;
}
