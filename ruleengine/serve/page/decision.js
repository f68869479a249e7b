// The decision for the case, and why.
import { facts, places } from "./case.js";
import { sentence, tree } from "./explanation.js";
import { focusField, markFields } from "./form.js";
import { button, byId, faultList, fill, grid, latestOnly, make, save, withoutRules } from "./parts.js";
import { ask } from "./service.js";
import { emit, hasRules, on, state } from "./state.js";
import { brief, say } from "./words.js";

const areItems = (value) => Array.isArray(value) && value.some((item) => item?.constructor === Object);
const tile = (name, text, className = "") => make("div", { className }, make("dt", {}, name), make("dd", {}, text));

function shortcuts(words, paths) {
  return paths.length && make("p", { className: "waiting" }, `${say(words)} `, paths.map((path) => button(path, () => focusField(path))));
}

function itemTable([name, items]) {
  const keys = [...new Set(items.flatMap((item) => Object.keys(item ?? {})))];
  return grid([name, ...keys], items.map((item, at) => [`${at + 1}`, ...keys.map((key) => brief(item?.[key]))]), "items");
}

function showDecision({ conclusions, undecided, explanation, rules }) {
  const paths = [...places()].map(({ path }) => path), causes = new Set(Object.values(undecided).flat());
  const needed = paths.filter((path) => causes.has(path));
  const { outcomes = [], reasons = [] } = explanation.summary ?? {}, inWords = new Map(outcomes);
  const order = [...inWords.keys(), ...state.rules.outcomes], rank = ([name]) => order.indexOf(name);
  const told = (name, value) => inWords.get(name) ?? brief(value);
  const style = (name, value) => (name === outcomes[0]?.[0] ? "main" : Array.isArray(value) ? "wide" : "");
  const values = Object.entries(conclusions).filter(([, value]) => !areItems(value)).sort((one, other) => rank(one) - rank(other));
  const open = state.rules.outcomes.filter((name) => Object.hasOwn(undecided, name));
  const tiles = [
    ...values.map(([name, value]) => tile(name, sentence(told(name, value)), style(name, value))),
    ...open.map((name) => tile(name, say("undecided"), "undecided")),
  ];
  const lists = Object.entries(conclusions).filter(([, value]) => areItems(value)).map(itemTable);
  fill("decision", tiles.length || lists.length ? make("dl", {}, tiles) : say("nothing"),
    !needed.length && reasons.length && make("ul", { className: "reasons" }, reasons.map((reason) => make("li", {}, sentence(reason)))),
    lists, shortcuts("matters", needed));
  fill("glance", values.map(([name, value]) => `${name}: ${told(name, value)}`).join(" · ") || say(open.length ? "undecided" : "nothing"));
  fill("why", tree(explanation.lines));
  markFields(needed, []);
  emit("outcomes", rules);
}

// A fault of a field stands beside it, and a required field that is still empty is only waited for.
function showFaults(faults) {
  const named = [...places()].filter(({ path }) => faults.some(({ attribute }) => attribute === path));
  const [wrong, empty] = [true, false].map((given) => named.filter(({ field, holder }) => holder.has(field.key) === given));
  const awaited = empty.filter(({ field }) => field.required).map(({ path }) => path), bad = wrong.map(({ path }) => path);
  const others = faults.filter(({ attribute }) => ![...bad, ...awaited].includes(attribute));
  showNothing([shortcuts("waits for", [...bad, ...awaited]), faultList(others)]);
  markFields(awaited, faults);
}

function showNothing(reason) {
  fill("decision", reason);
  fill("glance", say("undecided"));
  fill("why");
  emit("outcomes", {});
}

const decide = latestOnly(async (isStale) => {
  if (!hasRules()) return showNothing(withoutRules());
  const answer = await ask("explain", facts());
  if (!isStale()) answer.faults ? showFaults(answer.faults) : showDecision(answer);
}, "decision", "why", "glance");

on("rules facts online", decide);
byId("glance").onclick = () => byId("outcome").scrollIntoView();
byId("report").onclick = async () => {
  const answer = await ask("report", facts());
  if (answer.faults) showFaults(answer.faults);
  else save(answer.html, `${say("decision").toLowerCase()}.html`);
};
