// Small pieces that the views share. Text only ever enters the document as text nodes.
import { emit, state } from "./state.js";
import { say } from "./words.js";

export const byId = (id) => document.getElementById(id);
const present = (children) => children.flat(Infinity).filter(Boolean);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of present(children)) element.append(child);
  return element;
}

// Keeps the focus on the element that has it, if one of that id comes back.
export function fill(id, ...children) {
  const focused = byId(id).contains(document.activeElement) && document.activeElement.id;
  byId(id).replaceChildren(...present(children));
  if (focused) byId(focused)?.focus({ preventScroll: true });
}

export const button = (text, onclick, properties) => make("button", { type: "button", onclick, ...properties }, text);
export const help = (...children) => make("p", { className: "help" }, children);
export const fine = (text) => make("p", { className: "fine" }, text);

// Runs one call at a time, and marks these elements busy meanwhile. `work` gets a test of whether a newer call waits.
export function latestOnly(work, ...ids) {
  let busy = false, again = false;
  const mark = () => ids.forEach((id) => byId(id).setAttribute("aria-busy", busy));
  return async () => {
    again = true;
    if (busy) return;
    busy = true;
    mark();
    try {
      while (again) {
        again = false;
        await work(() => again);
      }
    } finally {
      busy = false;
      mark();
    }
  };
}

export function faultBox({ message, hint, place, line, column, excerpt }, className = "", title = "") {
  const jump = line && button(say("line", line), () => emit("jump", { line, column }), { className: "link" });
  return make("div", { className: `fault ${className}` },
    make("p", {}, jump, title && make("strong", {}, `${title}: `), place && `${place}: `, message),
    excerpt && make("pre", {}, excerpt),
    hint && help(hint));
}

export const faultList = (faults) => faults.map((fault) => faultBox(fault));

// What a view shows while there are no rules to give results.
export function withoutRules() {
  const [words, view] = state.draftFaults ? [state.isDraftUntried ? "draft untried" : "draft broken", "draft"] : ["no rules", "learn"];
  const isThere = ["draft", "learn"].includes(state.view) && !state.draftFaults;
  return make("p", { className: "absent" }, say(words), " ", !isThere && button(say(view), () => emit("open", view), { className: "link" }));
}

// A bar with the share of the file that is sent, and then the seconds that the work has taken.
export function progress(words) {
  const bar = make("progress"), text = make("span", {}, words), start = Date.now();
  const element = make("p", { className: "progress" }, bar, text);
  const timer = setInterval(() => {
    if (!element.isConnected) return clearInterval(timer);
    const sent = state.file?.sent, seconds = Math.floor((Date.now() - start) / 1000);
    if (sent < 1 && sent) bar.value = sent;
    else bar.removeAttribute("value");
    text.textContent = sent && sent < 1 ? say("sending", Math.round(100 * sent)) : seconds ? `${words} ${seconds} s` : words;
  }, 200);
  return element;
}

export function grid(header, rows, className = "") {
  const head = make("thead", {}, make("tr", {}, header.map((cell) => (cell instanceof Node ? cell : make("th", {}, cell)))));
  const line = (row) => (row instanceof Node ? row : make("tr", {}, row.map((cell) => (cell instanceof Node ? cell : make("td", {}, cell)))));
  return make("div", { className: `scroller ${className}`, tabIndex: 0 }, make("table", {}, head, make("tbody", {}, rows.map(line))));
}

export function save(content, name) {
  const link = make("a", { href: URL.createObjectURL(new Blob([content], { type: "application/octet-stream" })), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export const stem = (name) => name.replace(/(\.[^.]*)?(\.gz)?$/i, "");
