import { useState } from "preact/hooks";
import { FormDialog } from "../../shared/Dialog";
import { Field } from "../../shared/Form";
import { Icon } from "../../shared/Icon";
import { strings } from "../../shared/locale";
import { Problem, RequestButton, Screen } from "../parts";
import { useRequest } from "../requests";
import { rpc } from "../rpc";
import { type Plugin, refresh, sectionOf, server } from "../server";

const t = strings({
  title: ["Plugins", "插件"],
  intro: [
    "A change is live at once. Answers under way finish on what they started with.",
    "修改立即生效；正在生成的回答不受影响。",
  ],
  active: ["Active", "运行中"],
  disabled: ["Disabled", "已停用"],
  failed: ["Failed", "加载失败"],
  bundled: ["bundled", "内置"],
  environment: ["from the Python environment", "来自 Python 环境"],
  installed: ["installed", "已安装"],
  restart: ["Restart to finish the upgrade", "重启后完成升级"],
  settings: ["Settings", "设置"],
  enable: ["Enable", "启用"],
  disable: ["Disable", "停用"],
  uninstall: ["Uninstall", "卸载"],
  keepsSettings: ["Its settings stay, in case you install it again.", "它的设置会保留，重新安装后仍可使用。"],
  install: ["Install", "安装"],
  installTitle: ["Install a plugin", "安装插件"],
  spec: ["Package name, git URL, or full path on the server", "包名、git 地址，或服务器上的完整路径"],
  runsCode: [
    "A plugin runs with the server's full rights. Install only what you trust. This may take a minute.",
    "插件拥有与服务器相同的权限，请只安装你信任的插件。安装可能需要一分钟左右。",
  ],
  notAllowed: [
    "To add a plugin, run “citewell plugins install” on the server. To install from this page, start the server with CITEWELL_ALLOW_PLUGIN_INSTALL=1.",
    "如需添加插件，请在服务器上运行 citewell plugins install；如需在此页面安装，请在启动时设置 CITEWELL_ALLOW_PLUGIN_INSTALL=1。",
  ],
});

const TONES = { active: "success", disabled: "", failed: "danger" };

export function Plugins() {
  const { plugins, installAllowed } = server.value;
  const [isInstalling, setInstalling] = useState(false);
  const install = installAllowed && (
    <button type="button" class="button primary" onClick={() => setInstalling(true)}>
      <Icon name="plus" />
      {t.installTitle}
    </button>
  );
  return (
    <Screen title={t.title} intro={t.intro} actions={install}>
      <ul class="card entries">
        {plugins.map((plugin) => (
          <Entry key={plugin.name} plugin={plugin} />
        ))}
      </ul>
      {!installAllowed && <p class="notice">{t.notAllowed}</p>}
      {isInstalling && (
        <FormDialog
          title={t.installTitle}
          action={t.install}
          onSubmit={({ spec }) => rpc("plugins.install", { spec: spec?.trim() }).then(refresh)}
          onClose={() => setInstalling(false)}
        >
          <Field label={t.spec} name="spec" autocomplete="off" autocapitalize="none" spellcheck={false} required />
          <p class="notice warning">{t.runsCode}</p>
        </FormDialog>
      )}
    </Screen>
  );
}

/** It comes from a docstring, so backticks mark code. */
export function Description({ plugin }: { plugin: string }) {
  const pieces = server.value.plugins.find(({ name }) => name === plugin)?.description.split("`");
  return <p class="muted">{pieces?.map((piece, at) => (at % 2 ? <code key={piece}>{piece}</code> : piece))}</p>;
}

function Entry({ plugin: { name, version, source, state, error, restartNeeded } }: { plugin: Plugin }) {
  const [isUninstalling, setUninstalling] = useState(false);
  const verb = state === "disabled" ? "enable" : "disable";
  const toggle = useRequest(() => rpc(`plugins.${verb}`, { name }).then(refresh));
  return (
    <li class="stack" aria-label={name}>
      <div class="heading">
        <div>
          <div class="row wrap">
            <h2>{name}</h2>
            <span class={`badge ${TONES[state]}`}>{t[state]}</span>
            {restartNeeded && <span class="badge warning">{t.restart}</span>}
            <small class="muted">{`${version} · ${t[source]}`}</small>
          </div>
          <Description plugin={name} />
        </div>
        <div class="row">
          {sectionOf(name) && (
            <a class="button quiet" href={`#settings/${name}`}>
              {t.settings}
            </a>
          )}
          {source === "installed" && server.value.installAllowed && (
            <button type="button" class="button quiet" onClick={() => setUninstalling(true)}>
              {t.uninstall}
            </button>
          )}
          <RequestButton request={toggle} label={t[verb]} />
        </div>
      </div>
      {error && <p class="notice danger">{error}</p>}
      {toggle.problem && <Problem>{toggle.problem}</Problem>}
      {isUninstalling && (
        <FormDialog
          danger
          title={`${t.uninstall} ${name}`}
          action={t.uninstall}
          onSubmit={() => rpc("plugins.uninstall", { name }).then(refresh)}
          onClose={() => setUninstalling(false)}
        >
          <p>{t.keepsSettings}</p>
        </FormDialog>
      )}
    </li>
  );
}
