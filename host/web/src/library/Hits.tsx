import { api } from "../shared/api";
import { Icon } from "../shared/Icon";
import { strings } from "../shared/locale";
import { Pending } from "../shared/Pending";
import { useLoad } from "../shared/useLoad";
import { PassageCard } from "../source/PassageCard";
import type { Citation } from "../source/source";

const TOP_K = 10;

interface Hit extends Citation {
  score: number;
  keywordScore: number;
  meaningScore: number;
}

const t = strings({
  intro: [
    "Type a question to see which passages the assistant would find, and why.",
    "输入问题，查看助手会找到哪些段落，以及排序的原因。",
  ],
  none: ["No passage matches.", "没有匹配的段落。"],
  degraded: ["Some or all of the library was searched by keyword alone.", "知识库的部分或全部内容仅按关键词搜索。"],
  keywords: ["Keywords", "关键词"],
  meaning: ["Meaning", "语义"],
  score: ["Score", "得分"],
});

export function Hits({ query }: { query: string }) {
  const { value, problem } = useLoad(
    async () => query && api.post<{ hits: Hit[]; degraded: boolean }>("/search", { query, topK: TOP_K }),
    [query],
  );
  if (!query) return <p class="nothing muted">{t.intro}</p>;
  if (!value) return <Pending problem={problem} />;
  return (
    <>
      {value.degraded && (
        <p class="notice">
          <Icon name="info" />
          {t.degraded}
        </p>
      )}
      {value.hits.length === 0 && <p class="nothing muted">{t.none}</p>}
      {value.hits.map((hit, rank) => (
        <PassageCard key={rank} passage={hit} query={query}>
          <Score {...hit} />
        </PassageCard>
      ))}
    </>
  );
}

function Score({ score, keywordScore, meaningScore }: Hit) {
  return (
    <div class="score muted">
      <span class="score-bar">
        <span class="keywords" style={{ width: `${keywordScore * 100}%` }} />
        <span class="meaning" style={{ width: `${meaningScore * 100}%` }} />
      </span>
      <strong>{`${t.score} ${score.toFixed(2)}`}</strong>
      <span class="keywords">{`${t.keywords} ${keywordScore.toFixed(2)}`}</span>
      <span class="meaning">{`${t.meaning} ${meaningScore.toFixed(2)}`}</span>
    </div>
  );
}
