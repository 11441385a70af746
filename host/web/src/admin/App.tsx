import type { ComponentType } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { strings } from "../shared/locale";
import { me, signOut } from "../shared/session";
import { common } from "../shared/strings";
import { Navigation, type PageName, place } from "./Navigation";
import { Feedback } from "./pages/Feedback";
import { History } from "./pages/History";
import { Models } from "./pages/Models";
import { Plugins } from "./pages/Plugins";
import { Settings } from "./pages/Settings";
import { Usage } from "./pages/Usage";
import { Users } from "./pages/Users";
import { Loaded, Problem, Screen } from "./parts";
import { useFetched } from "./requests";
import { follow, sectionOf, server } from "./server";

const t = strings({
  adminsOnly: ["This page is for admins.", "此页面仅限管理员访问。"],
  back: ["Back to chat", "返回对话"],
  notFound: ["No such page", "页面不存在"],
  notFoundIntro: [
    "If it belongs to a plugin, that plugin may be disabled.",
    "如果它属于某个插件，该插件可能已被停用。",
  ],
  broken: [
    (line: number | null) => `settings.yaml has an error${line ? ` on line ${line}` : ""}`,
    (line: number | null) => `settings.yaml ${line ? `第 ${line} 行` : ""}有错误`,
  ],
  notInForce: [
    (namespace: string) => `Defaults stand in for stored ${namespace} settings that are not valid`,
    (namespace: string) => `已保存的 ${namespace} 设置中有无效内容，暂以默认值代替`,
  ],
  lastGood: [
    (path: string) =>
      `The last good settings stay in force. Saves made here apply, but do not reach ${path} until it is fixed.`,
    (path: string) => `当前仍使用上一份正确的设置。在此页面保存的修改会生效，但要等 ${path} 修复后才会写入该文件。`,
  ],
});

const PAGES: Record<PageName, ComponentType> = {
  models: Models,
  users: Users,
  usage: Usage,
  feedback: Feedback,
  plugins: Plugins,
  history: History,
};

export function App() {
  if (me.value?.role === "admin") return <Admin />;
  return (
    <main class="gate">
      <div class="card stack">
        <h1>{t.adminsOnly}</h1>
        <div class="row">
          <a class="button primary" href="/">
            {t.back}
          </a>
          <button type="button" class="button" onClick={signOut}>
            {common.signOut}
          </button>
        </div>
      </div>
    </main>
  );
}

function Admin() {
  const start = useFetched(() => follow().then(() => true), []);
  return (
    <Loaded from={start}>
      {() => (
        <div class="admin">
          <Navigation />
          <Main key={place.value} />
        </div>
      )}
    </Loaded>
  );
}

function Main() {
  const main = useRef<HTMLElement>(null);
  // As a real navigation would: the keyboard and screen readers go on from the top of the new page.
  useLayoutEffect(() => {
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, []);
  const { path, problem } = server.value.file;
  return (
    <main ref={main} class="stack" tabIndex={-1}>
      {problem && (
        <Problem>
          <div>
            <strong>{t.broken(problem.line)}</strong>
            <p>{problem.message}</p>
            <p>{t.lastGood(path)}</p>
          </div>
        </Problem>
      )}
      {server.value.sections.map(
        ({ namespace, problem }) =>
          problem && (
            <Problem key={namespace}>
              <div>
                <strong>{t.notInForce(namespace)}</strong>
                <p>{problem}</p>
              </div>
            </Problem>
          ),
      )}
      <CurrentPage />
    </main>
  );
}

function CurrentPage() {
  const section = place.value.startsWith("settings/") && sectionOf(place.value.replace("settings/", ""));
  if (section) return <Settings section={section} />;
  const Page = Object.hasOwn(PAGES, place.value) && PAGES[place.value as PageName];
  return Page ? <Page /> : <Screen title={t.notFound} intro={t.notFoundIntro} />;
}
