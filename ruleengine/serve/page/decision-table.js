// The rules as a decision table, beside the case and beside the editor.
import { faultList, fill, grid, latestOnly, make, withoutRules } from "./parts.js";
import { markRules } from "./rule-text.js";
import { ask } from "./service.js";
import { hasRules, on } from "./state.js";
import { isOpen } from "./tabs.js";
import { say } from "./words.js";

const PANELS = ["grid", "draft-grid"];

function decisionTable({ header, rows, declarations }) {
  const roles = header.map((title) => (/^(ENTONCES|THEN)\b/.test(title) ? "result" : ""));
  const lines = rows.map((cells) => {
    const line = make("tr", {}, cells.map((text, at) => make("td", { className: text === "-" ? "any" : roles[at] }, text)));
    line.dataset.rule = cells[0];
    return line;
  });
  return [
    grid(header.map((title, at) => make("th", { className: roles[at] }, title)), lines, "decision-table"),
    declarations.length && make("details", {}, make("summary", {}, say("declarations")), make("pre", {}, declarations.join("\n"))),
  ];
}

const refresh = latestOnly(async (isStale) => {
  const open = PANELS.filter(isOpen);
  const answer = open.length && hasRules() && await ask("decision-table");
  if (isStale()) return;
  for (const id of PANELS) fill(id, open.includes(id) && (!answer ? withoutRules() : answer.faults ? faultList(answer.faults) : decisionTable(answer)));
  markRules();
}, ...PANELS);

on("rules", refresh);
on("tab", (id) => PANELS.includes(id) && refresh());
