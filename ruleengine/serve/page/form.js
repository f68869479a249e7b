// The form of facts, and the marks on its fields.
import { places, record, setCase } from "./case.js";
import { expected, fieldRow, shownText } from "./fields.js";
import { button, byId, fill, make } from "./parts.js";
import { emit, on, state } from "./state.js";
import { openTab } from "./tabs.js";
import { say } from "./words.js";

const form = byId("facts");
const rows = (container) => [...container.querySelectorAll(".field")];
let columns = [], needed = [], faults = [], typingIn = null;

function build() {
  const place = ({ name }) => (columns.includes(name) ? columns.indexOf(name) : columns.length);
  const fields = state.rules.form.toSorted((one, other) => place(one) - place(other));
  const others = [...record.keys()].filter((key) => !fields.some((field) => field.key === key));
  const forget = (key) => (record.delete(key), build(), emit("facts"));
  fill("facts",
    others.length && make("p", { className: "others" }, others.map((key) =>
      button(`${key}: ${shownText(record.get(key))} ×`, () => forget(key), { className: "chip", title: say("remove") }))),
    fields.map((field) => fieldRow(field, record, "", () => emit("facts"))));
  mark();
}

// Shows each fault beside its field in this container, but for the field that is `spared`.
export function showErrors(container, found, spared) {
  const byPath = new Map([...places()].map((place) => [place.path, place]));
  for (const row of rows(container)) {
    const { field, holder } = byPath.get(row.dataset.path) ?? {}, entry = holder?.get(field.key);
    const fault = row !== spared && entry && found.find(({ attribute }) => attribute === row.dataset.path);
    const error = row.querySelector(":scope > .error");
    error.title = fault ? fault.message : "";
    error.textContent = fault && expected(field) ? say("not valid", shownText(entry), expected(field)) : error.title;
    row.querySelector(":scope > [aria-describedby]")?.setAttribute("aria-invalid", Boolean(fault));
  }
}

function mark() {
  showErrors(form, faults, typingIn);
  for (const row of rows(form)) row.classList.toggle("matters", needed.includes(row.dataset.path));
}

export function markFields(paths, found) {
  [needed, faults] = [paths, found];
  mark();
}

export function focusField(path) {
  openTab("facts");
  rows(form).find((row) => row.dataset.path === path)?.querySelector("input, select, button").focus();
}

form.addEventListener("input", ({ target }) => {
  typingIn = target.matches("input:not([type=checkbox])") ? target.closest(".field") : null;
  // What was wrong with the old text says nothing about the new.
  faults = faults.filter(({ attribute }) => attribute !== target.closest(".field").dataset.path);
  mark();
});
form.addEventListener("focusout", () => ((typingIn = null), mark()));
form.onsubmit = (event) => event.preventDefault();
byId("clear").onclick = () => setCase({});
on("rules case", build);
on("tab", (id) => id === "facts" && build());
on("columns", (names) => {
  if (String(names) !== String(columns)) (columns = names), build();
});
