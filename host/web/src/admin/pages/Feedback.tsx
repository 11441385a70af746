import { useState } from "preact/hooks";
import { Markdown } from "../../markdown/Markdown";
import { Icon } from "../../shared/Icon";
import { formatDate, strings } from "../../shared/locale";
import { Fold } from "../form/Fold";
import { DATE_AND_TIME, Loaded, Screen, Segments, ShowMore } from "../parts";
import { useListing } from "../requests";

const t = strings({
  title: ["Feedback", "反馈"],
  intro: ["Rated answers, with the passages that the model was given.", "用户评价过的回答，以及模型当时参考的原文。"],
  rating: ["Rating", "评价"],
  down: ["Disliked", "不满意"],
  up: ["Liked", "满意"],
  none: ["No answer has this rating yet.", "还没有这类评价。"],
  stated: ["Said in a conversation", "在对话中提出"],
  noSources: ["The model was given no passages.", "模型没有参考任何原文。"],
  unavailable: ["Removed, or not yours to read", "已删除，或你无权阅读"],
  page: [(page: number) => `page ${page}`, (page: number) => `第 ${page} 页`],
});

type Citation = { unavailable: true } | { fileName: string; page: number | null; text: string };

interface Rated {
  rating: "up" | "down";
  reason: string | null;
  username: string;
  createdAt: string;
  turn: { question: string; answer: string; model: string | null; citations: Record<string, Citation> } | null;
}

const Plain = ({ text }: { text: string }) => <>{text}</>;

const keyOf = ({ username, createdAt }: Rated) => `${username} ${createdAt}`;

export function Feedback() {
  const [rating, setRating] = useState("down");
  const feedback = useListing("/feedback", keyOf, { rating });
  const options: [string, string][] = [
    ["down", t.down],
    ["up", t.up],
  ];
  return (
    <Screen
      title={t.title}
      intro={t.intro}
      actions={<Segments label={t.rating} options={options} value={rating} onChange={setRating} />}
    >
      <Loaded from={feedback}>
        {(items) =>
          items.length ? (
            items.map((item) => <Entry key={keyOf(item)} item={item} />)
          ) : (
            <p class="card empty">{t.none}</p>
          )
        }
      </Loaded>
      <ShowMore of={feedback.listing} />
    </Screen>
  );
}

function Entry({ item: { rating, reason, username, createdAt, turn } }: { item: Rated }) {
  const citations = Object.entries(turn?.citations ?? {});
  return (
    <article class="card stack rated">
      <header>
        <h2>{turn?.question ?? t.stated}</h2>
        <small class="muted">
          {[username, turn?.model, formatDate(createdAt, DATE_AND_TIME)].filter(Boolean).join(" · ")}
        </small>
      </header>
      {reason && (
        <p class={`notice ${rating === "up" ? "success" : "warning"}`}>
          <Icon name={rating === "up" ? "thumbUp" : "thumbDown"} />
          {reason}
        </p>
      )}
      {turn && <Markdown text={turn.answer} Prose={Plain} />}
      {turn && (
        <div>
          {citations.map(([number, citation]) => (
            <Source key={number} number={number} citation={citation} />
          ))}
          {!citations.length && <small class="muted">{t.noSources}</small>}
        </div>
      )}
    </article>
  );
}

function Source({ number, citation }: { number: string; citation: Citation }) {
  if ("unavailable" in citation) return <small class="muted unavailable">{`[${number}] ${t.unavailable}`}</small>;
  const { fileName, page, text } = citation;
  return (
    <Fold quiet summary={`[${number}] ${fileName}${page ? ` · ${t.page(page)}` : ""}`}>
      <blockquote>{text}</blockquote>
    </Fold>
  );
}
