// Ties the views together: the decision, its explanations, the rule text and the scratch editor.
import { buildForm, facts, focusField, markFields, setFacts, swapMarks } from "./form.js";
import { ask, byId, call, faultList, latestOnly, make, save, session, tree } from "./parts.js";
import { refreshTable, setUpTable } from "./table.js";
import { say, spell } from "./words.js";

const POLL_MILLISECONDS = 2000;
const MARKS = { fired: "fired", lost: "lost", "in doubt": "doubt", failed: "failed" };
const tabs = [...byId("tabs").children];
let served = null, shown = null, health = {}, ruleElements = new Map();

function openTab(id) {
  for (const tab of tabs) {
    const panel = byId(tab.getAttribute("aria-controls"));
    panel.hidden = panel.id !== id;
    tab.ariaSelected = String(!panel.hidden);
    tab.tabIndex = panel.hidden ? -1 : 0;
  }
}

function showDecision({ conclusions, undecided }) {
  const inputs = new Set(shown.inputs.map(({ name }) => name));
  const causes = [...new Set(Object.values(undecided).flat())];
  const needed = causes.filter((cause) => inputs.has(cause));
  const tile = (name, text, className = "") => make("div", { className }, make("dt", {}, name), make("dd", {}, text));
  const tiles = [
    ...Object.entries(conclusions).map(([name, value]) => tile(name, spell(value))),
    ...Object.keys(undecided).map((name) => tile(name, say("undecided"), "undecided")),
  ];
  const shortcuts = needed.map((name) => make("button", { onclick: () => focusField(name) }, name));
  byId("decision").replaceChildren(
    needed.length ? make("p", { className: "waiting" }, `${say("matters")} `, shortcuts) : "",
    tiles.length ? make("dl", {}, tiles) : say("nothing"));
  markFields(needed, []);
}

const decide = latestOnly(async (isStale) => {
  const answer = await ask("explain", facts());
  if (isStale()) return;
  byId("answer").replaceChildren();
  for (const [name, element] of ruleElements) {
    const outcome = answer.rules && Object.hasOwn(answer.rules, name) ? answer.rules[name] : null;
    element.className = `rule ${MARKS[outcome] ?? ""}`;
    element.title = outcome ? `${name}: ${say(outcome)}` : name;
  }
  byId("why").replaceChildren(answer.faults ? "" : tree(answer.explanation.lines));
  if (!answer.faults) return showDecision(answer);
  byId("decision").replaceChildren(...faultList(answer.faults));
  markFields([], answer.faults.map(({ attribute }) => attribute));
});

function suggestGoals() {
  const values = shown.conclusions[byId("goal-name").selectedIndex]?.values ?? [];
  byId("goal-values").replaceChildren(...values.map((value) => make("option", { value: spell(value) })));
  byId("goal-value").placeholder = values.slice(0, 3).map(spell).join(", ");
}

function showRules(description) {
  shown = description;
  ruleElements = new Map();
  byId("text").replaceChildren(make("code", {}, shown.pieces.map(([name, runs]) => {
    const piece = make("span", {}, runs.map(([className, text]) => (className ? make("span", { className }, text) : text)));
    if (name !== null) ruleElements.set(name, piece);
    return piece;
  })));
  const chosen = byId("goal-name").value, fixed = new Set(fixedNames());
  byId("goal-name").replaceChildren(...shown.conclusions.map(({ name }) => make("option", { value: name, selected: name === chosen }, name)));
  byId("fixed").replaceChildren(...shown.inputs.map(({ name }) =>
    make("label", {}, make("input", { type: "checkbox", value: name, checked: fixed.has(name) }), ` ${name}`)));
  suggestGoals();
  buildForm(shown.inputs);
  showNotice();
  decide();
  refreshTable();
}

const fixedNames = () => [...byId("fixed").querySelectorAll(":checked")].map((box) => box.value);

function showNotice() {
  const notices = [health.faults && say("offline"), health.error && say("stale"), session.scratch !== null && say("scratch in use")];
  byId("notice").textContent = notices.filter(Boolean).join("\n");
  byId("notice").append(...faultList(health.objections ?? []));
  byId("notice").hidden = !byId("notice").textContent;
  byId("ruleset").textContent = served ? say("count", served.rules.length, served.ruleset) : "";
}

async function askAboutGoal(event) {
  event.preventDefault();
  const goal = { [byId("goal-name").value]: byId("goal-value").value };
  const waiting = make("p", {}, say("working"));
  byId("answer").replaceChildren(waiting);
  const howTo = event.submitter?.id === "how-to";
  const answer = await ask(howTo ? "how-to" : "explain", { ...facts(), goal, fixed: fixedNames() });
  if (!waiting.isConnected) return;
  if (answer.faults) return waiting.replaceWith(...faultList(answer.faults));
  const apply = () => (setFacts(answer.changes, true), decide(), byId("outcome").focus());
  const canApply = Object.keys(answer.changes ?? {}).length > 0;
  waiting.replaceWith(tree(answer.explanation.lines), canApply ? make("button", { id: "apply", onclick: apply }, say("apply")) : "");
}

const tryScratch = latestOnly(async (isStale) => {
  const text = byId("scratch").value, untouched = text === served.text.replace(/\r\n?/g, "\n");
  const answer = untouched ? served : await ask("rules", { scratch: text });
  if (isStale()) return;
  byId("diagnostics").replaceChildren(...(answer.faults ? faultList(answer.faults) : [make("p", { className: "fine" }, say("scratch fine"))]));
  if (answer.faults) return;
  session.scratch = untouched ? null : text;
  showRules(answer);
});

function speak(language) {
  document.documentElement.lang = byId("language").value = language;
  for (const element of document.querySelectorAll("[data-say]")) element.textContent = say(element.dataset.say);
}

const follow = latestOnly(async () => {
  health = await call("health");
  byId("sign-in").hidden = health.status !== 401;
  if (health.status === 401) return;
  showNotice();
  if (health.faults || health.ruleset === served?.ruleset) return;
  const description = await call("rules");
  if (description.faults) return;
  if (!served) speak(localStorage.getItem("language") ?? description.language);
  const drafting = served && byId("scratch").value !== served.text.replace(/\r\n?/g, "\n");
  served = description;
  if (!drafting) byId("scratch").value = served.text;
  if (session.scratch === null) showRules(served);
  document.querySelector("main").hidden = false;
});

tabs.forEach((tab, at) => {
  tab.onclick = () => openTab(tab.getAttribute("aria-controls"));
  tab.onkeydown = ({ key }) => {
    const target = tabs.at({ ArrowLeft: at - 1, ArrowRight: (at + 1) % tabs.length, Home: 0, End: -1 }[key] ?? at);
    if (target !== tab) target.focus(), target.click();
  };
});
byId("facts").oninput = decide;
byId("facts").onsubmit = byId("reading").onsubmit = (event) => event.preventDefault();
byId("clear").onclick = () => (setFacts({}), decide());
byId("goal").onsubmit = askAboutGoal;
byId("goal-name").onchange = () => ((byId("goal-value").value = ""), suggestGoals());
byId("scratch").oninput = tryScratch;
byId("discard").onclick = () => ((byId("scratch").value = served.text), tryScratch());
byId("report").onclick = async () => {
  const answer = await ask("report", facts());
  if (!answer.faults) save(answer.file, `${say("decision").toLowerCase()}.html`);
};
byId("language").onchange = ({ target }) => {
  localStorage.setItem("language", target.value);
  speak(target.value);
  swapMarks();
  if (shown) showRules(shown);
};
byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", (session.token = byId("token").value));
  follow();
};
setUpTable((row) => (setFacts(row), decide(), openTab("why"), byId("outcome").focus()), () => openTab("table"));
openTab("why");
speak(localStorage.getItem("language") ?? (navigator.language.startsWith("es") ? "es" : "en"));
follow();
setInterval(follow, POLL_MILLISECONDS);
