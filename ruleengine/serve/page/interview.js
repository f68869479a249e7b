// Asks for the case one input at a time, and only for those that can still change the decision.
import { facts, record } from "./case.js";
import { fieldRow, shownText } from "./fields.js";
import { showErrors } from "./form.js";
import { button, byId, faultList, fill, fine, latestOnly, make, withoutRules } from "./parts.js";
import { ask } from "./service.js";
import { emit, hasRules, on, state } from "./state.js";
import { isOpen } from "./tabs.js";
import { say, spell } from "./words.js";

const MOST_BUTTONS = 6;
const form = byId("interview");
let asked = null;

function answer(key, entry) {
  if (entry) record.set(key, entry);
  else record.delete(key);
  emit("facts");
  next();
}

function answered() {
  const told = ({ items, value, ...entry }) => (items ? `(${items.length})` : value === null ? say("not known") : shownText({ value, ...entry }));
  const known = [...record].filter(([key]) => state.rules.form.some((field) => field.key === key));
  return known.length && make("ol", { className: "answered" }, known.map(([key, entry]) =>
    make("li", {}, make("span", {}, `${key}: `, make("strong", {}, told(entry))), button(say("change"), () => answer(key, null), { className: "link" }))));
}

function question({ name, text }) {
  const field = state.rules.form.find((each) => each.name === name);
  const choices = field.list ? [] : field.kind === "boolean" ? [true, false] : field.closed ? field.values : [];
  const byButtons = choices.length > 0 && choices.length <= MOST_BUTTONS;
  return [
    make("h3", { id: "question" }, text),
    !byButtons && fieldRow(field, record, "", () => {}),
    make("div", { className: "row" },
      byButtons ? choices.map((value) => button(spell(value), () => answer(field.key, { value }), { className: "primary" }))
        : make("button", { id: "go-on", className: "primary" }, say("go on")),
      !field.required && button(say("not known"), () => answer(field.key, { value: null }), { id: "not-known" })),
  ];
}

const next = latestOnly(async (isStale) => {
  if (!isOpen("interview")) return;
  if (!hasRules()) return fill("interview", withoutRules());
  const turn = await ask("ask", facts());
  if (isStale()) return;
  const isAboutAnswer = ({ attribute }) => asked && (attribute === asked || attribute?.startsWith(`${asked}[`));
  if (turn.faults?.every(isAboutAnswer)) return showErrors(form, turn.faults);
  asked = turn.question?.name;
  fill("interview", turn.faults ? faultList(turn.faults) : turn.question ? question(turn.question) : fine(say("interview over")), answered());
  if (asked && state.view === "case") form.querySelector("input, select, button").focus({ preventScroll: true });
}, "interview");

form.onsubmit = (event) => {
  event.preventDefault();
  if (record.has(asked)) answer(asked, record.get(asked));
};
on("rules case tab", (tab) => {
  if (tab && tab !== "interview") return;
  asked = null;
  next();
});
