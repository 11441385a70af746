import { h } from "preact";

const TABLE = /((?:^\|.*\|$\n?)+)/m;

/** A passage as plain text, but for its table rows, which the server writes as `| a | b |`. */
export function Excerpt({ text }: { text: string }) {
  const parts = text.split(TABLE).map((part, at) => (at % 2 ? table(part) : part.trim() && <p>{part.trim()}</p>));
  return <div class="excerpt">{parts}</div>;
}

function table(lines: string) {
  const rows = lines
    .trim()
    .split("\n")
    .filter((line) => !/^[|\s:]*---[-|\s:]*$/.test(line))
    .map((line) => line.slice(1, -1).split(/(?<!\\)\|/));
  const row = (cells: string[]) =>
    h("tr", null, ...cells.map((cell) => h("td", null, cell.replaceAll("\\|", "|").trim())));
  return h("div", { class: "table-scroll", tabIndex: 0 }, h("table", null, h("tbody", null, ...rows.map(row))));
}
