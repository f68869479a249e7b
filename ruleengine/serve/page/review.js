// What is wrong with the text in the editor: its mistakes, the findings of check, and the test cases that fail.
import { markLines } from "./editor.js";
import { byId, faultBox, faultList, fill, fine, help, latestOnly, make, progress, withoutRules } from "./parts.js";
import { ask } from "./service.js";
import { hasRules, on, state } from "./state.js";
import { counted, say, sayIfKnown, spell } from "./words.js";

const MOST_SHOWN = 40;
let isDue = false;

function finding({ kind, message, hint, places, example }) {
  const box = faultBox({ message, hint, ...places[0] }, "finding", sayIfKnown(`finding ${kind}`) ?? kind);
  const facts = Object.entries(example ?? {}).map(([name, value]) => `${name} = ${spell(value)}`);
  if (facts.length) box.append(help(say("example", facts.join("; "))));
  return box;
}

function showCases(cases) {
  byId("testing").hidden = !cases;
  if (!cases || cases.faults) return fill("cases", cases && faultList(cases.faults.map((fault) => ({ ...fault, line: null }))));
  const { passed, failed } = cases;
  fill("cases", make("p", { className: failed.length ? "bad" : "fine" }, say("cases pass", passed, passed + failed.length)),
    make("div", { className: "findings" }, failed.slice(0, MOST_SHOWN).map((each) => {
      const box = faultBox({ message: each.faults.join("; ") }, "", each.case);
      if (each.explanation) box.append(make("details", {}, make("summary", {}, say("why")), make("pre", {}, each.explanation)));
      return box;
    })));
}

const review = latestOnly(async (isStale) => {
  if (!isDue || !["draft", "learn"].includes(state.view)) return;
  isDue = false;
  markLines(state.draftFaults?.map(({ line }) => line) ?? [], "bad");
  if (!hasRules()) {
    fill("cases", withoutRules());
    return fill("diagnostics", state.draftFaults ? faultList(state.draftFaults) : help(say("write rules")));
  }
  fill("diagnostics", progress(say("checking")));
  const text = state.draft, answer = await ask("review");
  if (isStale() || text !== state.draft) return void (isDue = true);
  if (answer.faults) return fill("cases"), fill("diagnostics", faultList(answer.faults));
  const { findings, cases } = answer;
  markLines(findings.map(({ places }) => places[0]?.line), "finding");
  fill("diagnostics", findings.length ? [make("p", { className: "warn" }, counted(findings.length, "finding")),
    make("div", { className: "findings" }, findings.slice(0, MOST_SHOWN).map(finding))] : fine(say("no findings")));
  showCases(cases);
}, "cases");

on("rules online", () => ((isDue = true), review()));
on("view", review);
