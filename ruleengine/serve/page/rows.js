// A page of a file's rows, as a table.
import { translated } from "./marks.js";
import { button, byId, grid, make } from "./parts.js";
import { decimalMark, say, sayIfKnown, shortened } from "./words.js";

const ORDER = ["key", "result", "missing", "list", "held", "input"];
// The columns that stay in view may take this much of the width.
const PINNED_SHARE = 0.66;

function cellText(text, kind, mark) {
  const short = kind === "number" && text.includes(".") ? shortened(Number(text)) : null;
  if (kind === "number") return (short === null ? text : `≈${short}`).replace(".", mark);
  return kind === "boolean" && text ? say(text === "true" ? "yes" : "no") : text;
}

export function decidedRows({ columns, rows, decimal, compared }, explain) {
  const mark = decimal ?? decimalMark();
  const rank = ({ role, kind }) => ORDER.indexOf(role === "result" && kind === "list" ? "list" : role);
  const shown = columns.map((column, at) => ({ ...column, at })).filter(({ role }) => ORDER.includes(role)).sort((one, other) => rank(one) - rank(other));
  const hasCauses = compared === "rules" && rows.some(({ cause }) => cause), afterResults = shown.filter((column) => rank(column) < ORDER.indexOf("missing")).length;
  const className = ({ role, kind }) => `${role} ${kind}`;
  const cell = (row, column) => {
    const text = cellText(row.cells[column.at], column.kind, mark), exact = row.cells[column.at];
    const element = make("td", { className: className(column), title: column.kind === "number" ? exact.replace(".", mark) : text });
    if (!Object.hasOwn(row.before, column.name)) return element.append(text), element;
    element.append(make("del", {}, cellText(row.before[column.name], column.kind, mark) || "—"), " → ", make("ins", {}, text || "—"));
    return element;
  };
  const withCause = (cells, cause) => (hasCauses ? cells.toSpliced(afterResults, 0, cause) : cells);
  const header = shown.map((column) => make("th", { className: className(column) }, column.role === "missing" ? say("missing") : column.name));
  const lines = rows.map((row) => make("tr", { className: row.changed ? "changed" : row.undecided ? "undecided" : "" },
    make("td", { className: "key" }, button(`${row.number}`, () => explain(row), { className: "link", ariaLabel: say("explain", row.number), title: say("explain", row.number) })),
    withCause(shown.map((column) => cell(row, column)), make("td", {}, translated(row.cause ?? "")))));
  return grid([make("th", { className: "key" }, "#"), ...withCause(header, make("th", {}, say("cause")))], lines, "decided");
}

export function rejectedRows({ rows, unit, columns }) {
  const key = columns.find(({ role }) => role === "key");
  const cells = (row) => [`${row.place}`, ...(key ? [row.key] : []), make("td", { className: "reason" }, row.reason)];
  return grid([sayIfKnown(`unit ${unit}`) ?? unit, ...(key ? [key.name] : []), say("reason")], rows.map(cells));
}

// Pins the number, the key and as many results as fit, so that they stay while the inputs scroll.
export function pinColumns() {
  const scroller = byId("rows").querySelector(".decided");
  if (!scroller?.clientWidth) return;
  const { rows } = scroller.firstChild, headers = [...rows[0].cells];
  const widths = headers.map((header) => header.getBoundingClientRect().width), room = PINNED_SHARE * scroller.clientWidth;
  let left = 0;
  headers.forEach((header, at) => {
    const isPinned = header.matches(".key, .result") && left + widths[at] <= room;
    for (const { cells } of rows) cells[at].classList.toggle("pinned", isPinned), (cells[at].style.left = isPinned ? `${left}px` : "");
    left += widths[at];
  });
}
