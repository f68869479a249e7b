// What the page's views share. Text only ever enters the document as text nodes.
import { language, say } from "./words.js";

const DEEPEST = 12;
export const byId = (id) => document.getElementById(id);
export const session = { scratch: null, token: sessionStorage.getItem("token") };

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

// Gives the answer, or {faults} and the status.
export async function call(path, body) {
  const headers = session.token ? { Authorization: `Bearer ${session.token}` } : {};
  try {
    const response = await fetch(path, body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers });
    const answer = await response.json();
    return response.ok ? answer : { faults: answer.detail, status: response.status };
  } catch {
    return { faults: [{ message: say("offline") }] };
  }
}

export const ask = (topic, question) => call(`page/${topic}`, { lang: language(), scratch: session.scratch, ...question });

// Runs one call at a time. `work` gets a test of whether a newer call has made its answer stale.
export function latestOnly(work) {
  let busy = false, again = false;
  return async () => {
    again = true;
    if (busy) return;
    busy = true;
    try {
      while (again) {
        again = false;
        await work(() => again);
      }
    } finally {
      busy = false;
    }
  };
}

export function faultList(faults) {
  return faults.map(({ message, hint, place, line, excerpt }) => {
    const where = place ?? (line && say("line", line));
    return make("div", { className: "fault", role: "alert" },
      make("p", {}, where ? `${where}: ${message}` : message),
      excerpt && make("pre", {}, excerpt),
      hint && make("p", {}, make("em", {}, hint)));
  });
}

export function tree(lines) {
  const lists = [make("ul", { className: "tree" })];
  const depthOf = (line) => Math.min(line?.depth ?? 0, DEEPEST);
  lines.forEach((line, at) => {
    lists.length = Math.min(lists.length, depthOf(line) + 1);
    const parent = lists.at(-1), className = ["fired", "settled", "change"].includes(line.event) ? "" : "aside";
    if (depthOf(lines[at + 1]) > depthOf(line)) {
      lists.push(make("ul"));
      const open = line.event !== "failed";
      parent.append(make("li", {}, make("details", { open }, make("summary", { className }, line.text), lists.at(-1))));
    } else {
      parent.append(make("li", {}, make("span", { className }, line.text)));
    }
  });
  return lists[0];
}

export function save(base64, name) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const link = make("a", { href: URL.createObjectURL(new Blob([bytes])), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
