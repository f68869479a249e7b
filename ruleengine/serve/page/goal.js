// Another result: why not, and what would change it.
import { applyChanges, facts } from "./case.js";
import { tree } from "./explanation.js";
import { button, byId, faultList, fill, make, progress } from "./parts.js";
import { ask } from "./service.js";
import { on, state } from "./state.js";
import { say, spell, swapMarks } from "./words.js";

const fixedNames = () => [...byId("fixed").querySelectorAll(":checked")].map((box) => box.value);
const chosen = () => state.rules.conclusions.find(({ name }) => name === byId("goal-name").value);
// An answer holds only for the facts, rules, goal and fixed facts that it was asked with.
const forget = () => fill("answer");

function suggestValues() {
  const values = chosen()?.values ?? [];
  fill("goal-values", values.map((value) => make("option", { value: spell(value) })));
  byId("goal-value").placeholder = values.slice(0, 3).map(spell).join(", ");
}

function build() {
  const { inputs, conclusions, outcomes } = state.rules, fixed = fixedNames();
  const before = byId("goal-name").value || conclusions.findLast(({ kind, list, values }) => kind === "text" && !list && values.length > 1)?.name;
  const goals = outcomes.filter((name) => conclusions.some((each) => each.name === name));
  fill("goal-name", goals.map((name) => make("option", { value: name, selected: name === before }, name)));
  fill("fixed", [...new Set([...inputs, ...conclusions].map(({ name }) => name))].map((name) =>
    make("label", { className: inputs.some((each) => each.name === name) ? "" : "derived" },
      make("input", { type: "checkbox", value: name, checked: fixed.includes(name) }), name)));
  suggestValues();
}

byId("goal").onsubmit = async (event) => {
  event.preventDefault();
  const waiting = progress(say("working")), name = byId("goal-name").value;
  fill("answer", waiting);
  const query = { ...facts(), typed_goal: { [name]: byId("goal-value").value }, fixed: fixedNames() };
  const answer = await ask(event.submitter?.id === "how-to" ? "how-to" : "explain", query);
  if (!waiting.isConnected) return;
  if (answer.faults) return fill("answer", faultList(answer.faults));
  const apply = () => (applyChanges(answer.changes), byId("outcome").focus());
  fill("answer", tree(answer.explanation.lines), Object.keys(answer.changes ?? {}).length && button(say("apply"), apply, { id: "apply", className: "primary" }));
};
byId("goal").oninput = byId("fixed").oninput = forget;
byId("goal-name").onchange = () => ((byId("goal-value").value = ""), suggestValues());
on("rules", build);
on("rules facts editing", forget);
on("language", () => {
  if (/^[-+\d.,\s]+$/.test(byId("goal-value").value)) byId("goal-value").value = swapMarks(byId("goal-value").value);
});
