// Starts the views, switches between them, and follows the rules in service.
import "./decision.js";
import "./decision-table.js";
import { colleagueNotice, followService } from "./draft.js";
import "./file.js";
import "./form.js";
import "./goal.js";
import "./interview.js";
import "./learn.js";
import { button, byId, faultList, fill, latestOnly, make } from "./parts.js";
import "./pasting.js";
import "./review.js";
import "./rule-text.js";
import "./score.js";
import { call } from "./service.js";
import { emit, on, state } from "./state.js";
import "./table.js";
import { counted, say } from "./words.js";

const POLL_MILLISECONDS = 2000;
const UNAUTHORIZED = 401;
let health = {}, noticeShown = null;

function openView(view) {
  state.view = document.body.dataset.view = view;
  sessionStorage.setItem("view", view);
  for (const part of document.querySelectorAll("[data-views]")) part.hidden = !part.dataset.views.split(" ").includes(view);
  for (const tab of byId("views").children) tab.ariaCurrent = tab.dataset.view === view ? "page" : null;
  emit("view");
}

function showNotice() {
  const { served, draft } = state;
  const notices = [
    health.offline && make("p", {}, say("offline")),
    health.error && [make("p", {}, say("stale")), faultList(health.objections.map((fault) => ({ ...fault, line: null })))],
    served && colleagueNotice(),
  ].filter(Boolean);
  // Drawn only when it changes, or each poll would fold what was unfolded.
  const text = make("div", {}, notices).textContent;
  if (text !== noticeShown) fill("notice", notices);
  noticeShown = text;
  byId("notice").hidden = !text;
  const inService = served?.name ? `${served.name} · ${counted(served.rules.length, "rule")} · ${served.ruleset}` : "";
  fill("ruleset", draft === null ? inService : button(say("draft in use"), () => openView("draft"), { className: "badge" }));
}

function speak(language) {
  document.documentElement.lang = byId("language").value = language;
  for (const element of document.querySelectorAll("[data-say]")) element.textContent = say(element.dataset.say);
}

const follow = latestOnly(async () => {
  const wasOffline = health.offline;
  health = await call("health");
  const locked = health.status === UNAUTHORIZED;
  byId("sign-in").hidden = !locked;
  byId("wrong-token").hidden = !sessionStorage.getItem("token");
  showNotice();
  if (health.faults) return;
  if (wasOffline) emit("online");
  if (health.ruleset === state.served?.ruleset) return;
  const description = await call("rules"), isFirst = !state.served;
  if (description.faults) return;
  if (isFirst && description.name) speak(localStorage.getItem("language") ?? description.language);
  followService(description);
  if (!isFirst) return;
  document.title = [description.name, "ruleengine"].filter(Boolean).join(" · ");
  document.querySelector("main").hidden = byId("views").hidden = false;
  openView(sessionStorage.getItem("view") ?? (description.name ? "case" : "learn"));
});

on("open", openView);
on("rules editing notice", showNotice);
for (const tab of byId("views").children) tab.onclick = () => openView(tab.dataset.view);
byId("language").onchange = ({ target }) => {
  localStorage.setItem("language", target.value);
  speak(target.value);
  emit("language");
  if (state.rules) emit("rules");
};
byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", byId("token").value);
  byId("wrong-token").hidden = true;
  follow();
};
speak(localStorage.getItem("language") ?? (navigator.language.startsWith("es") ? "es" : "en"));
follow();
setInterval(follow, POLL_MILLISECONDS);
