// The small charts of a score, in SVG.
import { make } from "./parts.js";
import { amount, percent, rounded, say } from "./words.js";

const WIDTH = 420, MOST_CLASSES = 12, MOST_STEPS = 24;

function draw(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat());
  return element;
}

const chart = (height, title, ...children) => draw("svg", { class: "chart", viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": title }, ...children);
const label = (x, y, anchor, text) => draw("text", { x, y, "text-anchor": anchor }, text);

// Maps the range of these values to the pixels from `start` to `end`.
function scale(values, start, end) {
  const low = Math.min(...values), high = Math.max(...values);
  return Object.assign((value) => (high > low ? start + ((value - low) / (high - low)) * (end - start) : (start + end) / 2), { low, high });
}

export function historyChart(all, baseline, spell) {
  const scores = all.slice(-MOST_STEPS), x = scale([0, scores.length - 1], 30, WIDTH - 30), y = scale([...scores, baseline], 92, 22);
  return chart(116, say("history"),
    draw("line", { class: "guide", x1: 0, x2: WIDTH, y1: y(baseline), y2: y(baseline) }),
    label(WIDTH / 2, y(baseline) + 15, "middle", say("no rules score", spell(baseline))),
    draw("polyline", { points: scores.map((score, at) => `${x(at)},${y(score)}`).join(" ") }),
    scores.map((score, at) => draw("circle", { cx: x(at), cy: y(score), r: 4 }, draw("title", {}, spell(score)))),
    [0, scores.length - 1].map((at) => label(x(at), y(scores[at]) - 9, "middle", spell(scores[at]))));
}

export function scatter(points) {
  const values = points.flat(), x = scale(values, 70, WIDTH - 12), y = scale(values, 190, 10);
  return chart(228, say("scatter"),
    draw("path", { class: "axis", d: `M62 6V198H${WIDTH}` }),
    draw("line", { class: "guide", x1: x(x.low), y1: y(x.low), x2: x(x.high), y2: y(x.high) }),
    points.map(([real, estimated]) => draw("circle", { class: "point", cx: x(real), cy: y(estimated), r: 2.5 })),
    label(62, 213, "start", rounded(x.low)), label(WIDTH, 213, "end", rounded(x.high)), label(WIDTH / 2 + 30, 220, "middle", say("real")),
    label(56, 194, "end", rounded(x.low)), label(56, 16, "end", rounded(x.high)), label(56, 104, "end", say("estimated")));
}

export function classBars(classes) {
  const commonest = classes.toSorted((one, other) => other.rows - one.rows).slice(0, MOST_CLASSES);
  return make("div", { className: "bars" }, commonest.map(({ name, rows, found }) => {
    const bar = make("span");
    bar.style.width = `${(100 * found) / rows}%`;
    return [make("span", {}, amount(name)), make("span", { className: "bar" }, bar), make("span", { className: "help" }, `${percent(found / rows)} · ${say("part of", amount(found), amount(rows))}`)];
  }));
}
