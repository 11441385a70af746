import { DropZone } from "../library/DropZone";
import { Icon } from "../shared/Icon";
import { strings } from "../shared/locale";
import logo from "../shared/logo.svg";
import { Pending } from "../shared/Pending";
import { me } from "../shared/session";
import { addFiles, Composer } from "./Composer";
import { model, models } from "./state/choices";
import { current } from "./state/conversations";
import { LIBRARY } from "./state/route";
import { shown, thread } from "./state/thread";
import { Transcript } from "./Transcript";
import "./styles/chat.css";

const t = strings({
  greeting: ["What would you like to know?", "想了解些什么？"],
  intro: ["Answers come from your library, with their sources.", "回答来自你的知识库，并附有出处。"],
  addDocuments: ["Add documents", "添加文档"],
  noModel: ["No model is set up, so answers quote the best passages.", "尚未配置模型，回答将直接引用最相关的段落。"],
  setUp: ["Set up a model", "配置模型"],
  drop: ["Images join your question. Other files go to your library.", "图片将随问题发送，其他文件将加入你的知识库。"],
});

export function Chat() {
  const { id, loaded, problem, older } = thread.value;
  const empty = shown.value.length === 0 && !older.value;
  return (
    <DropZone class={empty && loaded.value ? "chat empty" : "chat"} hint={t.drop} onFiles={addFiles}>
      {!empty && <h1 class="visually-hidden">{current.value?.title ?? "Citewell"}</h1>}
      {!empty ? <Transcript key={id} /> : loaded.value ? <Welcome /> : <Pending problem={problem.value} />}
      <Composer />
      {empty && loaded.value && <NextSteps />}
    </DropZone>
  );
}

function Welcome() {
  return (
    <div class="welcome">
      <img src={logo} alt="" width={44} height={44} />
      <h1>{t.greeting}</h1>
      <p class="muted">{models.value && !model.value ? t.noModel : t.intro}</p>
    </div>
  );
}

function NextSteps() {
  return (
    <div class="next-steps">
      <a class="button" href={LIBRARY}>
        <Icon name="upload" />
        {t.addDocuments}
      </a>
      {models.value && !models.value.default && me.value?.role === "admin" && (
        <a class="button" href="/admin#models">
          <Icon name="cube" />
          {t.setUp}
        </a>
      )}
    </div>
  );
}
