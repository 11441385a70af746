import { token } from "./api";

const RETURN_TO = "citewell.returnTo";

export function startSingleSignOn(): void {
  sessionStorage.setItem(RETURN_TO, location.pathname + location.hash);
  location.assign("/api/v1/auth/oidc/start");
}

/** Takes the outcome out of the address, and gives the error if there was one. */
function finish(): string | null {
  const outcome = new URLSearchParams(location.hash.slice(1));
  if (!outcome.has("token") && !outcome.has("error")) return null;
  const returnTo = sessionStorage.getItem(RETURN_TO);
  sessionStorage.removeItem(RETURN_TO);
  history.replaceState(null, "", returnTo ?? "/");
  // Unless this tab asked for it, the link is someone's way to sign the reader in to an account of theirs.
  if (!returnTo) return null;
  token.value = outcome.get("token") ?? "";
  if (token.value && location.pathname !== "/") location.reload();
  return outcome.get("error");
}

export const singleSignOnError = finish();
