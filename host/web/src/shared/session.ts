import { signal } from "@preact/signals";
import { api, token } from "./api";

export interface User {
  id: string;
  username: string;
  role: "user" | "admin";
  orgTags: string[];
  tokenBalance: number | null;
  disabled: boolean;
}

export const me = signal<User | null>(null);

export async function refreshMe(): Promise<void> {
  const user = await api.get<User>("/me");
  if (me.peek() && me.peek()?.id !== user.id) location.reload();
  else me.value = user;
}

export function signOut(): void {
  token.value = "";
  history.replaceState(null, "", location.pathname);
}

// Reloading is the sure way to leave nothing of one account on screen or in memory for the next.
token.subscribe((value) => {
  if (!value && me.peek()) location.reload();
});
