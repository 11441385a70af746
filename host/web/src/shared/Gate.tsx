import type { ComponentChildren, ComponentType } from "preact";
import { useEffect, useState } from "preact/hooks";
import { ApiError, api, messageOf, token } from "./api";
import { Field, Form } from "./Form";
import logo from "./logo.svg";
import { Preferences } from "./Preferences";
import { me, refreshMe } from "./session";
import { singleSignOnError, startSingleSignOn } from "./singleSignOn";
import { common } from "./strings";

interface Options {
  setupNeeded: boolean;
  oidc?: { name: string } | null;
}

const setupToken = () => new URLSearchParams(location.hash.slice(1)).get("setup");

/** Shows `Page` to someone who is signed in, and the way in to everyone else. */
export function Gate({ Page }: { Page: ComponentType }) {
  const [options, setOptions] = useState<Options>();
  const [problem, setProblem] = useState("");

  async function check() {
    if (token.value) await refreshMe();
    else setOptions(await api.get<Options>("/auth/options"));
    setProblem("");
  }
  useEffect(() => {
    check().catch((error) => error.status === 401 || setProblem(messageOf(error)));
  }, [token.value]);

  if (me.value) return <Page />;
  if (problem) {
    return (
      <Card title="Citewell" intro={problem}>
        <Form action={common.retry} onSubmit={check} />
      </Card>
    );
  }
  if (!options) return null;
  return options.setupNeeded ? <SetUp /> : <SignIn provider={options.oidc?.name} />;
}

function SignIn({ provider }: { provider?: string }) {
  async function signIn(values: Record<string, string>) {
    try {
      token.value = (await api.post<{ token: string }>("/auth/login", values)).token;
    } catch (error) {
      throw error instanceof ApiError && error.status === 401 ? new Error(common.wrongPassword) : error;
    }
  }
  return (
    <Card title="Citewell" intro={common.tagline}>
      <Form action={common.signIn} onSubmit={signIn}>
        <Credentials password="current-password" />
      </Form>
      {provider && (
        <button type="button" class="button" onClick={startSingleSignOn}>
          {common.signInWith(provider)}
        </button>
      )}
      {singleSignOnError && (
        <p class="notice danger" role="alert">
          {singleSignOnError}
        </p>
      )}
    </Card>
  );
}

function SetUp() {
  const [secret, setSecret] = useState(setupToken);
  // Pasting the link into an open tab changes only the hash.
  useEffect(() => {
    const read = () => setSecret(setupToken());
    addEventListener("hashchange", read);
    return () => removeEventListener("hashchange", read);
  }, []);

  async function setUp(values: Record<string, string>) {
    const reply = await api.post<{ token: string }>("/auth/setup", { ...values, setupToken: secret });
    history.replaceState(null, "", "/");
    token.value = reply.token;
    const models = await api.get<{ default: string | null }>("/models");
    if (!models.default) location.assign("/admin#models");
  }
  return (
    <Card title={common.welcome} intro={secret ? common.setupIntro : common.setupNeeded}>
      {secret && (
        <Form action={common.createAdmin} onSubmit={setUp}>
          <Credentials password="new-password" />
        </Form>
      )}
    </Card>
  );
}

function Credentials({ password }: { password: "new-password" | "current-password" }) {
  return (
    <>
      <Field label={common.username} name="username" autocomplete="username" autocapitalize="none" required autofocus />
      <Field label={common.password} name="password" type="password" autocomplete={password} required />
    </>
  );
}

function Card({ title, intro, children }: { title: string; intro: string; children: ComponentChildren }) {
  return (
    <main class="gate">
      <div class="card stack">
        <header>
          <img src={logo} alt="" width={44} height={44} />
          <h1>{title}</h1>
          <p class="muted">{intro}</p>
        </header>
        {children}
      </div>
      <Preferences />
    </main>
  );
}
