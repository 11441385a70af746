import type { Signal } from "@preact/signals";
import { useState } from "preact/hooks";
import { Markdown } from "../markdown/Markdown";
import { Icon } from "../shared/Icon";
import { strings } from "../shared/locale";
import { Actions } from "./Actions";
import { Activity } from "./Activity";
import { Attachment } from "./Attachment";
import { CitedText, Citing, Fallback, Sources } from "./Citations";
import { withoutOpenMarker } from "./markers";
import type { Turn } from "./state/turn";
import { useSmooth } from "./useSmooth";
import "./styles/turn.css";

const LONG_QUESTION = 1200;

const t = strings({
  youAsked: ["You asked:", "你的问题："],
  showAll: ["Show all", "显示全部"],
  stopped: ["Stopped", "已停止"],
  interrupted: ["The server restarted before this answer was finished.", "回答尚未完成，服务器已重启。"],
});

export function TurnView({ turn, last }: { turn: Signal<Turn>; last: boolean }) {
  const { question, attachments, answer, status, notices, error } = turn.value;
  const running = status === "running";
  const text = useSmooth(answer, running);
  const problem = status === "interrupted" ? t.interrupted : error?.message;
  return (
    <article class="turn" aria-busy={running}>
      {attachments.length > 0 && (
        <div class="attachments">
          {attachments.map((id) => (
            <Attachment key={id} id={id} />
          ))}
        </div>
      )}
      {question && <Question text={question} />}
      <Citing.Provider value={turn}>
        <div class="answer">
          <Activity turn={turn.value} />
          {text && <Markdown text={running ? withoutOpenMarker(text) : text} Prose={CitedText} />}
          {notices.map(({ code, message }) => (
            <p key={code} class="notice">
              <Icon name="info" />
              {message}
            </p>
          ))}
          {problem && (
            <p class="notice danger">
              <Icon name="alert" />
              {problem}
            </p>
          )}
          {status === "stopped" && <p class="muted stopped">{t.stopped}</p>}
          {!running && <Sources />}
          {!running && <Fallback />}
          {!running && <Actions turn={turn} last={last} />}
        </div>
      </Citing.Provider>
    </article>
  );
}

function Question({ text }: { text: string }) {
  const [whole, setWhole] = useState(text.length <= LONG_QUESTION);
  return (
    <div class="question">
      <h2 class="visually-hidden">{t.youAsked}</h2>
      <p>{whole ? text : `${text.slice(0, LONG_QUESTION / 2)}…`}</p>
      {!whole && (
        <button type="button" class="button quiet small" onClick={() => setWhole(true)}>
          {t.showAll}
        </button>
      )}
    </div>
  );
}
