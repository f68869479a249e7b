// The draft's score on the rows that the learner did not see, and how each edit has moved it.
import { classBars, historyChart, scatter } from "./charts.js";
import { byId, faultList, fill, help, latestOnly, make, progress, withoutRules } from "./parts.js";
import { askAboutFile } from "./service.js";
import { hasRules, on, state } from "./state.js";
import { amount, counted, percent, rounded, say } from "./words.js";

let target = null, history = [];

function show(answer) {
  const { numeric, score, baseline, seen } = answer, spell = numeric ? rounded : percent;
  const step = history.length > 1 ? score - history.at(-2).score : 0, isBetter = step > 0 !== numeric;
  const figure = (title, value, className = "") => make("div", { className }, make("dt", {}, title), make("dd", {}, value));
  fill("score",
    make("dl", {},
      figure(say(numeric ? "mean error" : "accuracy"), [make("span", { id: "held-out" }, spell(score)),
        step && make("small", { className: isBetter ? "fine" : "bad" }, ` ${step > 0 ? "▲" : "▼"} ${numeric ? rounded(Math.abs(step)) : rounded(Math.abs(100 * step), 1)}`)], "main"),
      figure(say("always", numeric ? rounded(answer.usual) : amount(answer.usual)), spell(baseline), "undecided"),
      figure(say("on seen rows"), spell(seen), "undecided")),
    help(say("held out", target, counted(state.rules.rules.length, "rule"), amount(answer.rows), amount(answer.seen_rows))),
    answer.undecided && make("p", { className: "warn" }, say(numeric ? "left out" : "count as wrong", amount(answer.undecided))),
    history.length > 1 && [make("h3", {}, say("history")), historyChart(history.map((each) => each.score), baseline, spell)],
    make("h3", {}, say(numeric ? "scatter" : "by class")),
    numeric ? scatter(answer.points) : classBars(answer.classes));
}

const refresh = latestOnly(async (isStale) => {
  byId("scoring").hidden = !target;
  if (!target) return;
  if (!hasRules()) return fill("score", withoutRules());
  if (!history.length) fill("score", progress(say("working")));
  const text = state.draft, answer = await askAboutFile("score", { target });
  if (isStale() || text !== state.draft) return;
  if (answer.faults) return fill("score", faultList(answer.faults));
  if (answer.score === null) return fill("score", help(say("nothing")));
  if (history.at(-1)?.text !== text) history.push({ text, score: answer.score });
  show(answer);
}, "score");

on("target", (name) => {
  if (name !== target) history = [];
  target = name;
  // A new draft asks for its score once it has loaded.
  if (!document.body.classList.contains("editing")) refresh();
});
on("file", () => (([target, history] = [null, []]), refresh()));
on("rules online", refresh);
