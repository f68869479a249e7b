// The text box of the draft, with its line numbers.
import { byId, fill, make } from "./parts.js";
import { emit, on, state } from "./state.js";
import { openTab } from "./tabs.js";

export const editor = byId("draft-text");
let marks = new Map();

function drawNumbers() {
  const runs = [""], lines = editor.value.split("\n").length;
  for (let line = 1; line <= lines; line++) {
    if (marks.has(line)) runs.push(make("mark", { className: marks.get(line) }, `${line}\n`), "");
    else runs[runs.length - 1] += `${line}\n`;
  }
  fill("gutter", runs, "\n\n");
  byId("gutter").scrollTop = editor.scrollTop;
}

export function markLines(lines, className) {
  marks = new Map(lines.map((line) => [line, className]));
  drawNumbers();
}

export function setText(text) {
  editor.value = text;
  markLines([]);
}

on("jump", ({ line, column = 1 }) => {
  if (!["draft", "learn"].includes(state.view)) emit("open", "draft");
  openTab("editor");
  const lines = editor.value.split("\n"), before = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
  // The service counts characters, and a text box counts halves of some.
  const start = before + [...(lines[line - 1] ?? "")].slice(0, column - 1).join("").length;
  const word = /^[\p{L}\p{N}_.]*/u.exec(editor.value.slice(start, start + 200))[0];
  editor.focus();
  editor.setSelectionRange(start, start + word.length);
  editor.scrollTop = (line - 1) * parseFloat(getComputedStyle(editor).lineHeight) - editor.clientHeight / 3;
});
editor.addEventListener("input", drawNumbers);
editor.onscroll = () => (byId("gutter").scrollTop = editor.scrollTop);
