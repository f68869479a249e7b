// An explanation, as a tree that folds.
import { make } from "./parts.js";

const DEEPEST = 12;
const AMOUNT = /(≈?-?\d[\d.,]{0,30}\d(?: ?%)?|\d ?%)/;

// With each amount kept on one line.
export const sentence = (text) => text.split(AMOUNT).map((part, at) => (at % 2 ? make("data", {}, part) : part));

export function tree(lines) {
  const lists = [make("ul", { className: "tree" })];
  const depthOf = (line) => Math.min(line?.depth ?? 0, DEEPEST);
  lines.forEach((line, at) => {
    lists.length = Math.min(lists.length, depthOf(line) + 1);
    const parent = lists.at(-1), className = ["failed", "lost", "in doubt"].includes(line.event) ? "aside" : "";
    if (depthOf(lines[at + 1]) > depthOf(line)) {
      lists.push(make("ul"));
      const open = line.event !== "failed";
      parent.append(make("li", {}, make("details", { open }, make("summary", { className }, sentence(line.text)), lists.at(-1))));
    } else {
      parent.append(make("li", {}, make("span", { className }, sentence(line.text))));
    }
  });
  return lists[0];
}
