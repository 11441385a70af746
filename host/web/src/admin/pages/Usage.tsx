import { useState } from "preact/hooks";
import { api } from "../../shared/api";
import { formatNumber, strings } from "../../shared/locale";
import { Fold } from "../form/Fold";
import { Loaded, Panel, Screen, Segments } from "../parts";
import { useFetched } from "../requests";
import { Chart, formatDay } from "./Chart";

const t = strings({
  title: ["Usage", "用量"],
  intro: ["Questions and tokens. Days are counted in UTC.", "提问数与 token 用量，按 UTC 日期统计。"],
  period: ["Period", "时间范围"],
  days: [(n: number) => `${n} days`, (n: number) => `${n} 天`],
  turns: ["Questions", "提问数"],
  inputTokens: ["Input tokens", "输入 token"],
  outputTokens: ["Output tokens", "输出 token"],
  turnsByDay: ["Questions a day", "每日提问数"],
  tokensByDay: ["Tokens a day", "每日 token 用量"],
  asTable: ["Show as a table", "以表格显示"],
  day: ["Day", "日期"],
  model: ["Model", "模型"],
  user: ["User", "用户"],
  byModel: ["Busiest models", "用量最多的模型"],
  byUser: ["Busiest users", "用量最多的用户"],
  none: ["Nobody asked anything in this period.", "这段时间内没有提问。"],
});

const DAY_MS = 86_400_000;
const MEASURES = ["turns", "inputTokens", "outputTokens"] as const;

type Measure = (typeof MEASURES)[number];
type Totals = Record<Measure, number>;
type Named = Totals & { name: string };

interface Report {
  days: (Totals & { day: string })[];
  models: Named[];
  users: Named[];
}

export function Usage() {
  const [length, setLength] = useState(30);
  const usage = useFetched(async () => ({ length, ...(await api.get<Report>("/usage", { days: length })) }), [length]);
  const options = [7, 30, 90].map((days): [number, string] => [days, t.days(days)]);
  return (
    <Screen
      title={t.title}
      intro={t.intro}
      actions={<Segments label={t.period} options={options} value={length} onChange={setLength} />}
    >
      <Loaded from={usage}>
        {(report) =>
          report.days.some(({ turns }) => turns) ? <Figures {...report} /> : <p class="card empty">{t.none}</p>
        }
      </Loaded>
    </Screen>
  );
}

function Figures({ length, days, models, users }: Report & { length: number }) {
  const byDay = new Map(days.map((totals) => [totals.day, totals]));
  // This computer's clock may be behind the server's.
  const end = Math.max(Date.now(), ...days.map(({ day }) => Date.parse(day)));
  const calendar = Array.from({ length }, (_, at) =>
    new Date(end - (length - 1 - at) * DAY_MS).toISOString().slice(0, 10),
  );
  const series = (measure: Measure) => ({
    name: t[measure],
    values: calendar.map((day) => byDay.get(day)?.[measure] ?? 0),
  });
  return (
    <>
      <dl class="totals">
        {MEASURES.map((measure) => (
          <div key={measure} class="card">
            <dt class="muted">{t[measure]}</dt>
            <dd>{formatNumber(days.reduce((sum, totals) => sum + totals[measure], 0))}</dd>
          </div>
        ))}
      </dl>
      <Panel title={t.turnsByDay}>
        <Chart label={t.turnsByDay} days={calendar} series={[series("turns")]} />
      </Panel>
      <Panel title={t.tokensByDay}>
        <Chart label={t.tokensByDay} days={calendar} series={[series("inputTokens"), series("outputTokens")]} />
        <Fold quiet summary={t.asTable}>
          <Table heading={t.day} rows={days.map((totals) => ({ ...totals, name: formatDay(totals.day) }))} />
        </Fold>
      </Panel>
      {models.length > 0 && (
        <Panel title={t.byModel}>
          <Table heading={t.model} rows={models} />
        </Panel>
      )}
      <Panel title={t.byUser}>
        <Table heading={t.user} rows={users} />
      </Panel>
    </>
  );
}

function Table({ heading, rows }: { heading: string; rows: Named[] }) {
  return (
    <table class="figures">
      <thead>
        <tr>
          <th>{heading}</th>
          {MEASURES.map((measure) => (
            <th key={measure} class="number">
              {t[measure]}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={row.name}>
            <td>{row.name}</td>
            {MEASURES.map((measure) => (
              <td key={measure} class="number">
                {formatNumber(row[measure])}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
