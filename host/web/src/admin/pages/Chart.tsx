import { formatDate, formatNumber } from "../../shared/locale";

export interface Series {
  name: string;
  /** One for each day. */
  values: number[];
}

export const formatDay = (day: string) => formatDate(day, { month: "short", day: "numeric", timeZone: "UTC" });

/** The least round number that is no smaller than `value` and has a whole half. */
function roundUp(value: number): number {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return unit * ([2, 4, 6, 8].find((step) => step * unit >= value) ?? 10);
}

/** Stacked bars, one a day. */
export function Chart({ label, days, series }: { label: string; days: string[]; series: Series[] }) {
  const top = roundUp(Math.max(...days.map((_, at) => series.reduce((sum, { values }) => sum + (values[at] ?? 0), 0))));
  const dayTicks = [days[0], days[days.length >> 1], days.at(-1)] as string[];
  return (
    <div class="chart" role="img" aria-label={label}>
      <div class="chart-scale">
        {[top, top / 2, 0].map((tick) => (
          <span key={tick}>{formatNumber(tick, { notation: "compact" })}</span>
        ))}
      </div>
      <div class="chart-bars">
        {days.map((day, at) => (
          <div
            key={day}
            title={[
              formatDay(day),
              ...series.map(({ name, values }) => `${name}: ${formatNumber(values[at] ?? 0)}`),
            ].join("\n")}
          >
            {series.map(({ name, values }) => (
              <i key={name} style={{ height: `${(100 * (values[at] ?? 0)) / top}%` }} />
            ))}
          </div>
        ))}
      </div>
      <div class="chart-days">
        {dayTicks.map((day) => (
          <span key={day}>{formatDay(day)}</span>
        ))}
      </div>
      {series.length > 1 && (
        <div class="chart-legend">
          {series.map(({ name }) => (
            <span key={name}>{name}</span>
          ))}
        </div>
      )}
    </div>
  );
}
