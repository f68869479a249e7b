// The draft: kept in this browser until it is discarded, and tried as it is typed.
import { editor, setText } from "./editor.js";
import { button, byId, latestOnly, make, save, stem } from "./parts.js";
import { ask } from "./service.js";
import { emit, on, state } from "./state.js";
import { say } from "./words.js";

const PAUSE_MILLISECONDS = 350;
const MOST_LINES_SHOWN = 30;
const storageKey = () => `draft ${state.served.name}`;
const servedText = () => state.served.text.replace(/\r\n?/g, "\n");
// The rules in service when the draft began, as {ruleset, text}.
let base = null, isStored = true, timer;

function store() {
  try {
    if (state.draft === null) localStorage.removeItem(storageKey());
    else localStorage.setItem(storageKey(), JSON.stringify({ text: state.draft, base }));
    isStored = true;
  } catch {
    isStored = false;
  }
}

const load = latestOnly(async (isStale) => {
  const text = state.draft, answer = text === null ? state.served : await ask("rules");
  if (isStale() || text !== state.draft) return;
  state.draftFaults = answer.faults ?? null;
  state.isDraftUntried = Boolean(answer.offline);
  state.rules = answer.faults ? state.rules ?? state.served : answer;
  document.body.classList.remove("editing");
  emit("rules");
});

// Results fade from the first keystroke, as they are no longer those of the text.
function follow(pause = 0) {
  state.draft = editor.value === servedText() ? null : editor.value;
  if (state.draft === null || !base) base = { ruleset: state.served.ruleset, text: servedText() };
  byId("discard").disabled = state.draft === null;
  document.body.classList.add("editing");
  emit("editing");
  clearTimeout(timer);
  timer = setTimeout(load, pause);
}

export function replaceDraft(text) {
  setText(text);
  follow();
  store();
}

function restore() {
  const kept = JSON.parse(localStorage.getItem(storageKey()));
  base = kept?.base;
  setText(kept?.text ?? servedText());
  follow();
}

export function followService(description) {
  const isFirst = !state.served;
  state.served = description;
  state.rules ??= description;
  if (isFirst) return restore();
  if (state.draft === null) setText(servedText());
  follow();
  store();
}

export function mayLoseDraft() {
  const dialog = byId("confirm");
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "lose")));
}

export function colleagueNotice() {
  if (state.draft === null || base.ruleset === state.served.ruleset) return null;
  const [old, now] = [base.text, servedText()].map((text) => new Set(text.split("\n")));
  const only = (lines, others, tag, sign) =>
    [...lines].filter((line) => !others.has(line)).slice(0, MOST_LINES_SHOWN).map((line) => make(tag, {}, `${sign} ${line}\n`));
  const acknowledge = () => ((base = null), follow(), store());
  return make("div", { id: "colleague" },
    make("p", {}, say("colleague"), " ", button(say("understood"), acknowledge, { className: "link" })),
    make("pre", {}, only(old, now, "del", "−"), only(now, old, "ins", "+")));
}

editor.addEventListener("input", () => (follow(PAUSE_MILLISECONDS), store()));
byId("discard").onclick = async () => (await mayLoseDraft()) && replaceDraft(servedText());
byId("save-draft").onclick = () => save(editor.value, `${state.served.name || stem(state.file?.name ?? say("rules").toLowerCase())}.rules`);
on("online", () => state.isDraftUntried && load());
// Another tab has the same draft, so neither overwrites the other's work.
addEventListener("storage", ({ key }) => state.served && key === storageKey() && restore());
addEventListener("beforeunload", (event) => isStored || event.preventDefault());
