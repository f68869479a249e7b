// The decisions for a file, a page at a time, and their downloads.
import { showReading } from "./file.js";
import { showImpact } from "./impact.js";
import { button, byId, faultList, fill, help, latestOnly, make, progress, save, stem, withoutRules } from "./parts.js";
import { takeCase } from "./pasting.js";
import { decidedRows, pinColumns, rejectedRows } from "./rows.js";
import { askAboutFile } from "./service.js";
import { emit, hasRules, on, state } from "./state.js";
import { amount, counted, say } from "./words.js";

let which = "all", first = 0, isDue = false;
// Whether the rows on show are of this file, options and rules, so that they may stay if the service is lost.
let isCurrent = false;

function goTo(nextWhich, row) {
  [which, first, isDue] = [nextWhich, Math.max(0, row || 0), true];
  refresh();
}

async function download(format, rows) {
  const name = `${stem(state.file.name)}-${say(`${rows} file`)}.${format}`, waiting = progress(say("preparing"));
  fill("table-status", waiting);
  const answer = await askAboutFile("download", { format, rows }, async (response) => ({ file: await response.blob() }));
  waiting.remove();
  if (answer.faults) fill("table-status", faultList(answer.faults));
  else save(answer.file, name);
}

async function explain({ number, cells }, columns) {
  const named = columns.flatMap(({ name, role }, at) => (role === "key" ? [[name, cells[at]]] : []));
  fill("table-status", progress(say("working")));
  fill("table-status", faultList(takeCase(await askAboutFile("row", { number }), Object.fromEntries(named))));
}

function toolbar({ counts, compared }) {
  const filters = ["all", "undecided", "changed", "rejected"].filter((name) => name === "all" || counts[name] || name === which || (name === "changed" && compared));
  const words = (name) => (name === "changed" && compared === "file" ? "differing" : name);
  const content = which === "rejected" || (which === "changed" && compared === "rules") ? which : "all";
  return make("div", { className: "heading" },
    make("div", { className: "row" }, filters.map((name) => button([make("strong", {}, amount(counts[name])), ` ${say(`${words(name)} rows`, counts[name])}`],
      () => goTo(name, 0), { id: `${name}-rows`, className: `filter ${name}`, ariaPressed: String(name === which) }))),
    make("div", { className: "row" }, make("span", { className: "help" }, say(`download ${content}`)),
      button("Excel", () => download("xlsx", content), { id: "xlsx" }), button("CSV", () => download("csv", content), { id: "csv" })));
}

function pager({ counts, rows, page_size: size }) {
  const total = counts[which];
  const jump = make("input", { id: "go-to", type: "number", min: 1, max: total, value: first + 1, onchange: () => goTo(which, Math.floor(jump.valueAsNumber) - 1) });
  return total > size && make("div", { className: "row pager" },
    button(say("previous"), () => goTo(which, first - size), { id: "previous", disabled: !first }),
    make("label", {}, make("span", { className: "unseen" }, say("go to")), jump),
    make("span", {}, say("of rows", amount(first + rows.length), amount(total))),
    button(say("next"), () => goTo(which, first + size), { id: "next", disabled: first + size >= total }));
}

function show(answer) {
  const left = byId("rows").querySelector(".scroller")?.scrollLeft ?? 0;
  first = answer.first;
  const table = which === "rejected" ? rejectedRows(answer) : decidedRows(answer, (row) => explain(row, answer.columns));
  fill("rows", toolbar(answer),
    answer.counts.rejected && which !== "rejected" && make("p", { className: "warn" }, `${counted(answer.counts.rejected, "set aside")} `,
      button(say("see them"), () => goTo("rejected", 0), { className: "link" })),
    answer.orphans && make("p", { className: "warn" }, counted(answer.orphans, "orphan")),
    answer.rows.length ? table : help(say("no rows")), pager(answer), answer.notes.map((note) => help(note)));
  table.scrollLeft = left;
  pinColumns();
  emit("columns", answer.inputs);
}

function showInstead(content) {
  fill("table-status");
  fill("rows", content);
}

const refresh = latestOnly(async (isStale) => {
  // While rules are being learned, nothing on show needs every row decided.
  if (!isDue || (state.view !== "file" && !state.served.name)) return;
  isDue = false;
  const { file } = state;
  byId("table").classList.toggle("unused", !file);
  if (!file || file.fault || !hasRules()) {
    showImpact(file?.fault && { faults: [file.fault] });
    return showInstead(file?.fault ? faultList([file.fault]) : withoutRules());
  }
  fill("table-status", progress(say("deciding")));
  const answer = await askAboutFile("table", { rows: which, first_row: first });
  if (isStale()) return void (isDue = true);
  if (answer.offline) {
    if (!isCurrent) fill("rows"), showImpact(answer);
    return fill("table-status", faultList(answer.faults), button(say("retry"), () => goTo(which, first), { id: "retry" }));
  }
  showImpact(answer, () => (emit("open", "file"), goTo("changed", 0)));
  const faults = showReading(answer);
  isCurrent = !answer.faults;
  if (answer.faults) return showInstead([make("p", { className: "bad" }, counted(answer.faults.length, "problem")), faultList(faults)]);
  fill("table-status");
  show(answer);
}, "rows", "impact");

on("file", (chosen) => {
  isCurrent = false;
  if (chosen) fill("rows");
  goTo("all", 0);
});
on("rules", () => ((isCurrent = false), goTo(which, first)));
on("online", () => goTo(which, first));
on("view", () => (refresh(), pinColumns()));
addEventListener("resize", pinColumns);
