// What the draft does to the rows of the file.
import { chooseFile } from "./file.js";
import { translated } from "./marks.js";
import { button, byId, faultList, fill, fine, grid, help, make, withoutRules } from "./parts.js";
import { emit, hasRules, state } from "./state.js";
import { amount, brief, say, sayIfKnown } from "./words.js";

// The sections that are shown unfolded.
const MAIN = ["change", "crossed", "pairs"];

function section({ kind, attribute, rows, more }, key) {
  const names = Object.keys(rows[0] ?? {});
  const title = attribute === "_error" ? say("impact refused") : say(attribute ? `impact ${kind}` : "impact all causes", attribute);
  const heading = (name) => (name === "key" ? key : sayIfKnown(`column ${name}`) ?? name.replace(/\(.*\)$/, translated));
  const cell = (row, name) => (typeof row[name] === "number"
    ? make("td", { className: "number" }, name === "_row" ? `${row[name]}` : brief(row[name]))
    : make("td", { className: name === "cause" ? "reason" : "" }, translated(amount(row[name]))));
  const header = names.map((name) => make("th", { className: typeof rows[0][name] === "number" ? "number" : "" }, heading(name)));
  const figures = () => make("dl", {}, names.map((name) => make("div", {}, make("dt", {}, heading(name)), make("dd", {}, brief(rows[0][name])))));
  return make("details", { open: MAIN.includes(kind) || !attribute }, make("summary", {}, title),
    kind === "change" ? figures() : grid(header, rows.map((row) => names.map((name) => cell(row, name)))), more && help(say("more lines", more)));
}

function content(answer, seeRows) {
  if (!hasRules()) return withoutRules();
  if (!answer) return [help(say("impact needs file")), button(say("choose"), chooseFile)];
  if (answer.faults) return [faultList(answer.faults), button(say("file"), () => emit("open", "file"))];
  const { impact, columns } = answer;
  if (!impact) return help(say("impact needs draft", state.file.name));
  if (impact.faults) return faultList(impact.faults);
  if (!impact.changed) return fine(say("impact none", amount(impact.rows), state.file.name));
  return [
    make("div", { className: "heading" },
      make("p", {}, make("strong", { className: "figure" }, amount(impact.changed)), say("impact headline", amount(impact.rows), state.file.name)),
      button(say("see rows"), seeRows, { id: "see-changed" })),
    impact.sections.map((each) => section(each, columns.find(({ role }) => role === "key")?.name)),
  ];
}

export function showImpact(answer, seeRows) {
  byId("costing").classList.toggle("unused", !state.served.name);
  fill("impact", content(answer, seeRows));
}

byId("costing").classList.add("unused");
