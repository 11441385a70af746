import { signal } from "@preact/signals";
import { useEffect, useState } from "preact/hooks";
import { Icon, IconButton, type IconName } from "../shared/Icon";
import { strings } from "../shared/locale";
import logo from "../shared/logo.svg";
import { Preferences } from "../shared/Preferences";
import { me, signOut } from "../shared/session";
import { common } from "../shared/strings";
import { titleOf } from "./pages/Settings";
import { type Section, server } from "./server";
import { draftOf } from "./settings/draft";

const t = strings({
  admin: ["Admin", "管理"],
  menu: ["Menu", "菜单"],
  models: ["Models", "模型"],
  users: ["Users", "用户"],
  usage: ["Usage", "用量"],
  feedback: ["Feedback", "反馈"],
  plugins: ["Plugins", "插件"],
  history: ["History", "变更记录"],
  settings: ["Settings", "设置"],
  pluginSettings: ["Plugin settings", "插件设置"],
  unsaved: ["Unsaved changes", "有未保存的修改"],
  failed: ["A plugin failed", "有插件加载失败"],
  back: ["Back to chat", "返回对话"],
});

const ICONS = {
  models: "cube",
  users: "users",
  usage: "chart",
  feedback: "thumbDown",
  plugins: "plug",
  history: "clock",
} satisfies Record<string, IconName>;

export type PageName = keyof typeof ICONS;

const currentPlace = () => location.hash.slice(1) || "models";

/** A page's name, or `settings/NAMESPACE`. */
export const place = signal(currentPlace());

addEventListener("hashchange", () => {
  place.value = currentPlace();
});

const linkTo = (target: string) => ({
  href: `#${target}`,
  "aria-current": place.value === target && ("page" as const),
});

export function Navigation() {
  const [isOpen, setOpen] = useState(false);
  useEffect(() => setOpen(false), [place.value]);
  const { sections, plugins } = server.value;
  const isPlugin = ({ namespace }: Section) => plugins.some(({ name }) => name === namespace);
  return (
    <header class="sidebar">
      <div class="row brand">
        <img src={logo} alt="" width={26} height={26} />
        <strong>Citewell</strong>
        <span class="muted grow">{t.admin}</span>
        <IconButton icon="menu" label={t.menu} aria-expanded={isOpen} onClick={() => setOpen(!isOpen)} />
      </div>
      <nav aria-label={t.admin}>
        {(Object.keys(ICONS) as PageName[]).map((name) => (
          <a key={name} {...linkTo(name)}>
            <Icon name={ICONS[name]} />
            <span class="grow">{t[name]}</span>
            {name === "plugins" && plugins.some(({ error }) => error) && <Dot label={t.failed} tone="danger" />}
          </a>
        ))}
        {/* The Plugins page is the editor of the plugins section. */}
        <Sections
          title={t.settings}
          sections={sections.filter((one) => !isPlugin(one) && one.namespace !== "plugins")}
        />
        <Sections title={t.pluginSettings} sections={sections.filter(isPlugin)} />
      </nav>
      <div class="sidebar-foot">
        <a class="button" href="/">
          <Icon name="chat" />
          {t.back}
        </a>
        <Preferences />
        <div class="row">
          <span class="ellipsis grow muted">{me.value?.username}</span>
          <IconButton icon="signOut" label={common.signOut} onClick={signOut} />
        </div>
      </div>
    </header>
  );
}

function Sections({ title, sections }: { title: string; sections: Section[] }) {
  return (
    <>
      {sections.length > 0 && <p>{title}</p>}
      {sections.map((section) => (
        <a key={section.namespace} {...linkTo(`settings/${section.namespace}`)}>
          <span class="ellipsis grow">{titleOf(section)}</span>
          {draftOf(section).isDirty.value && <Dot label={t.unsaved} tone="accent" />}
        </a>
      ))}
    </>
  );
}

function Dot({ label, tone }: { label: string; tone: string }) {
  return <span class={`dot ${tone}`} role="img" aria-label={label} title={label} />;
}
