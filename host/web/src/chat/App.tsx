import { useLayoutEffect, useState } from "preact/hooks";
import { Library } from "../library/Library";
import { IconButton } from "../shared/Icon";
import { strings } from "../shared/locale";
import { SourcePanel } from "../source/SourcePanel";
import { opened } from "../source/source";
import { Chat } from "./Chat";
import { Pickers } from "./Pickers";
import { Sidebar } from "./Sidebar";
import { socket } from "./state/generations";
import { inLibrary } from "./state/route";
import { start } from "./state/start";
import "./styles/shell.css";

const t = strings({
  showSidebar: ["Show the sidebar", "显示侧边栏"],
  reconnecting: ["Reconnecting…", "正在重新连接…"],
});

/** Where the sidebar is a drawer over the page; shell.css has the same width. */
const narrow = matchMedia("(width < 56rem)");

export function App() {
  const [sidebar, setSidebar] = useState(!narrow.matches);
  useLayoutEffect(() => {
    start();
    narrow.onchange = () => setSidebar(!narrow.matches);
  }, []);

  function toggle() {
    setSidebar(!sidebar);
    // The button that was pressed gives way to its twin.
    requestAnimationFrame(() => document.getElementById("sidebar-toggle")?.focus());
  }

  const source = opened.value;
  return (
    <div class="shell">
      {sidebar && <Sidebar onHide={toggle} onChoose={() => setSidebar(!narrow.matches)} />}
      <main inert={sidebar && narrow.matches}>
        <header class="topbar row">
          {!sidebar && <IconButton id="sidebar-toggle" icon="sidebar" label={t.showSidebar} onClick={toggle} />}
          {!inLibrary.value && <Pickers />}
          {!socket.connected.value && <Offline />}
        </header>
        {inLibrary.value ? <Library /> : <Chat />}
      </main>
      {source && <SourcePanel key={source.source} {...source} />}
    </div>
  );
}

/** Says nothing about a break short enough to pass unnoticed. */
function Offline() {
  const [lasting, setLasting] = useState(false);
  useLayoutEffect(() => {
    const timer = setTimeout(() => setLasting(true), 2500);
    return () => clearTimeout(timer);
  }, []);
  return (
    <span class="offline" role="status">
      {lasting && <span class="badge warning">{t.reconnecting}</span>}
    </span>
  );
}
