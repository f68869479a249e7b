// Learns rules from the file, and puts them in the editor as the draft.
import { mayLoseDraft, replaceDraft } from "./draft.js";
import { showReading } from "./file.js";
import { byId, faultList, fill, help, latestOnly, make, progress } from "./parts.js";
import { askAboutFile } from "./service.js";
import { emit, on, state } from "./state.js";
import { amount, counted, say } from "./words.js";

const SIZES = [3, 5, 10, 20, 40];
let table = null, isDue = false, target = null, size = 10, ignored = new Set(), learned = null, notes = [];

function draw() {
  if (!table) return;
  const choose = ({ target: { value } }) => ((target = value), draw());
  const tick = (name) => make("label", {}, make("input", { type: "checkbox", checked: !ignored.has(name), onchange: () => ignored.delete(name) || ignored.add(name) }), name);
  fill("learning",
    make("div", { className: "row" },
      make("label", {}, make("span", {}, say("target")),
        make("select", { id: "target", onchange: choose }, table.columns.map((name) => make("option", { value: name, selected: name === target }, name)))),
      make("label", {}, make("span", {}, say("size")),
        make("select", { id: "size", onchange: (event) => (size = Number(event.target.value)) },
          [...SIZES, 0].map((most) => make("option", { value: most, selected: most === size }, most ? say("at most", most) : say("any size"))))),
      make("button", { id: "start-learning", className: "primary" }, say("learn rules")),
      help(`${counted(table.rows, "row")}, ${counted(table.columns.length, "column")}`)),
    make("details", { open: ignored.size > 0 }, make("summary", {}, say("use columns")),
      make("div", { className: "ticks" }, table.columns.filter((name) => name !== target).map(tick))),
    make("div", { id: "learn-status", role: "status" }, [...table.notes, ...notes].map((note) => help(note))));
}

const readColumns = latestOnly(async (isStale) => {
  if (!isDue || state.view !== "learn") return;
  [isDue, table, notes] = [false, null, []];
  if (state.file.fault) return fill("learning", faultList([state.file.fault]));
  fill("learning", progress(say("reading file")));
  const answer = await askAboutFile("columns");
  if (isStale()) return void (isDue = true);
  const faults = showReading(answer);
  isDue = Boolean(answer.offline);
  if (answer.faults) return fill("learning", faultList(faults));
  table = answer;
  const concluded = table.columns.findLast((name) => state.draft !== null && state.rules.outcomes.includes(name));
  if (!table.columns.includes(target)) target = concluded ?? table.target;
  emit("columns", table.columns);
  // After a reload, the draft that was kept gets its score back with its file.
  if (concluded === target) emit("target", target);
  draw();
});

byId("learning").onsubmit = async (event) => {
  event.preventDefault();
  if (state.draft !== null && state.draft !== learned && !(await mayLoseDraft())) return;
  const waiting = progress(say("learning")), before = state.draft, chosen = target;
  byId("start-learning").disabled = true;
  fill("learn-status", waiting);
  const answer = await askAboutFile("learn", { draft: null, target, ignored: [...ignored], most_rules: size || null });
  if (!waiting.isConnected) return;
  notes = answer.notes ?? [];
  draw();
  if (answer.faults) return fill("learn-status", faultList(answer.faults));
  if (state.draft !== before && !(await mayLoseDraft())) return;
  replaceDraft((learned = answer.text));
  emit("target", chosen);
};
on("file", (chosen) => {
  if (chosen) ignored = new Set();
  isDue = true;
  readColumns();
});
on("view online", readColumns);
on("language", draw);
