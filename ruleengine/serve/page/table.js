// Decides a dropped file, a page of rows at a time. The service keeps nothing, so each request sends the file.
import { ask, byId, faultList, latestOnly, make, save } from "./parts.js";
import { say } from "./words.js";

const MOST_MEGABYTES = 32;
let upload = null, firstRow = 0, openRow;

function question() {
  const reading = Object.fromEntries([...new FormData(byId("reading"))].filter(([, value]) => value));
  return { ...upload, reading };
}

export const refreshTable = latestOnly(async (isStale) => {
  if (!upload) return;
  const focused = byId("rows").contains(document.activeElement) && document.activeElement.id;
  byId("rows").prepend(make("p", {}, say("working")));
  const answer = await ask("table", { ...question(), first_row: firstRow });
  if (isStale()) return;
  byId("rows").replaceChildren(...(answer.faults ? faultList(answer.faults) : page(answer)));
  if (focused) byId(focused)?.focus();
});

function page({ columns, added, rows, facts, total, undecided, page_size: size }) {
  // The conclusions come first, where they can be seen without scrolling.
  const order = [...added, ...columns.filter((name) => !added.includes(name))].map((name) => columns.indexOf(name));
  const cells = (tag, texts) => order.map((at) => make(tag, { className: added.includes(columns[at]) ? "added" : "" }, texts[at]));
  const goTo = (row) => {
    firstRow = Math.max(0, Math.min(row || 0, total - 1));
    refreshTable();
  };
  const body = rows.map((row, at) => {
    const number = firstRow + at + 1;
    const button = make("button", { onclick: () => openRow(facts[at]), ariaLabel: say("explain", number), title: say("explain", number) }, String(number));
    return make("tr", {}, make("td", {}, button), cells("td", row));
  });
  const jump = make("input", { id: "go-to", type: "number", min: 1, max: total, value: firstRow + 1, onchange: () => goTo(jump.valueAsNumber - 1) });
  return [
    make("p", {}, say("summary", upload.name, total, undecided)),
    make("div", { className: "scroller" }, make("table", {},
      make("thead", {}, make("tr", {}, make("th", {}, "#"), cells("th", columns))), make("tbody", {}, body))),
    make("div", { className: "row" },
      total > size && [
        make("button", { id: "previous", disabled: !firstRow, onclick: () => goTo(firstRow - size) }, say("previous")),
        make("button", { id: "next", disabled: firstRow + size >= total, onclick: () => goTo(firstRow + size) }, say("next")),
        make("label", {}, make("span", {}, say("go to")), jump),
      ],
      ["csv", "xlsx"].map((format) => make("button", { id: format, onclick: () => download(format) }, say("download", format.toUpperCase())))),
  ];
}

async function download(format) {
  const answer = await ask("download", { ...question(), format });
  if (answer.faults) byId("rows").prepend(...faultList(answer.faults));
  else save(answer.file, `${upload.name.replace(/\.[^.]*$/, "")}-${say("decision").toLowerCase()}.${format}`);
}

function take(file) {
  if (!file) return;
  upload = null;
  if (file.size > MOST_MEGABYTES << 20) {
    byId("rows").replaceChildren(...faultList([{ message: say("too large", MOST_MEGABYTES) }]));
    return;
  }
  const reader = new FileReader();
  reader.onload = () => {
    upload = { name: file.name, file: reader.result.split("base64,")[1] ?? "" };
    firstRow = 0;
    refreshTable();
  };
  reader.readAsDataURL(file);
}

export function setUpTable(onRow, onDrop) {
  openRow = onRow;
  byId("file").onchange = (event) => take(event.target.files[0]);
  byId("reading").onchange = refreshTable;
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dragging", type === "dragover");
      if (type === "drop") onDrop(), take(event.dataTransfer.files[0]);
    });
  }
}
