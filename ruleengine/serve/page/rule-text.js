// The text of the rules, and what became of each rule in the case.
import { fill, make, withoutRules } from "./parts.js";
import { hasRules, on, state } from "./state.js";
import { say } from "./words.js";

const MARKS = { fired: "fired", voted: "voted", lost: "lost", "in doubt": "doubt", failed: "failed" };
let outcomes = new Map();

// For every element of the case's view that stands for a rule.
export function markRules() {
  for (const element of document.querySelectorAll("#case [data-rule]")) {
    const name = element.dataset.rule, outcome = outcomes.get(name);
    element.className = `rule ${MARKS[outcome] ?? ""}`;
    element.title = outcome ? `${name}: ${say(outcome)}` : name;
  }
}

function piece([name, runs]) {
  const element = make("span", {}, runs.map(([className, text]) => (className ? make("span", { className }, text) : text)));
  if (name === null) return element;
  element.dataset.rule = name;
  const isNamed = /^(REGLA|RULE)\b/i.test(element.textContent);
  if (!isNamed) element.prepend(make("span", { className: "name" }, name));
  return element;
}

on("rules", () => {
  outcomes = new Map();
  fill("text", hasRules() ? make("code", {}, state.rules.pieces.map(piece)) : withoutRules());
  markRules();
});
on("outcomes", (found) => {
  outcomes = new Map(Object.entries(found));
  markRules();
});
