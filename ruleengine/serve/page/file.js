// The file that is chosen or dropped, and the options for reading it, each with the problems that it settles.
import { byId, faultBox, fill, make } from "./parts.js";
import { emit, on, state } from "./state.js";
import { say } from "./words.js";

const MOST_MEGABYTES = 32;
const CHOICES = {
  sheet: [],
  key: [],
  separator: [",", ";", "\t", "|"],
  decimal: [",", "."],
  date_format: ["dd/mm/yyyy", "mm/dd/yyyy", "yyyy/mm/dd"],
  encoding: ["utf-8", "cp1252", "utf-16"],
};
const NAMES = { ",": "comma", ";": "semicolon", "\t": "tab", ".": "point" };
// The sheets, and the columns that could tie rows to their case, as far as the service has named them.
let known = {}, problems = [];

function control(name) {
  const { reading } = state.file, value = reading[name] ?? "", id = `option-${name}`;
  const set = (next) => ((reading[name] = next), emit("file"));
  if (name === "allow_missing") return make("input", { id, type: "checkbox", checked: Boolean(value), onchange: ({ target }) => set(target.checked ? "on" : "") });
  const onchange = ({ target }) => set(target.value);
  if (name === "missing") return make("input", { id, value, size: 10, placeholder: "s/d; 999", onchange });
  const offered = problems.find((each) => each.control === name)?.choices ?? [];
  const choices = new Set([...offered, ...(known[name] ?? (offered.length ? [] : CHOICES[name])), value].filter(Boolean));
  const title = (choice) => (!known[name] && NAMES[choice] ? say(NAMES[choice]) : choice);
  return make("select", { id, onchange }, make("option", { value: "" }, say("automatic")),
    [...choices].map((choice) => make("option", { value: choice, selected: choice === value }, title(choice))));
}

function drawOptions() {
  byId("options").hidden = !state.file?.content;
  if (byId("options").hidden) return;
  const names = [...Object.keys(CHOICES), "missing", "allow_missing"];
  fill("reading", names.map((name) => {
    const own = problems.filter((each) => each.control === name);
    if (["sheet", "key"].includes(name) && !known[name]?.length && !own.length) return null;
    return make("div", { className: own.length ? "option troubled" : "option" },
      make("label", {}, make("span", {}, say(`option ${name}`)), control(name)), own.map((fault) => faultBox(fault)));
  }));
}

// Takes the service's answer about the file, and gives the faults that no option settles.
export function showReading(answer) {
  const faults = answer.faults ?? [];
  problems = faults.filter((fault) => fault.control);
  for (const { control, choices } of problems) if (["sheet", "key"].includes(control)) known[control] = choices;
  known.sheet = answer.sheets ?? known.sheet;
  if (problems.length) byId("options").open = true;
  drawOptions();
  return faults.filter((fault) => !fault.control);
}

// The content is copied at once, since a browser refuses to read a file that was saved again meanwhile.
async function take(chosen) {
  if (!chosen) return;
  const file = { name: chosen.name, reading: {} };
  if (chosen.size > MOST_MEGABYTES << 20) file.fault = { message: say("too large", MOST_MEGABYTES) };
  else file.content = await chosen.arrayBuffer().catch(() => void (file.fault = { message: say("unreadable") }));
  [state.file, known, problems] = [file, {}, []];
  byId("file-name").textContent = file.name;
  byId("options").open = false;
  document.body.classList.add("has-file");
  drawOptions();
  if (state.view === "case") emit("open", state.rules.rules.length ? "file" : "learn");
  emit("file", file);
}

export const chooseFile = () => byId("file").click();
byId("choose").onclick = chooseFile;
// Emptied, or to choose the same name again would be no change.
byId("file").onchange = ({ target }) => take(target.files[0]).then(() => (target.value = ""));
byId("reading").onsubmit = (event) => event.preventDefault();
on("language", drawOptions);
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop" && state.rules) take(event.dataTransfer.files[0]);
  });
}
