// The control for one input, of any kind, and for a list of items.
import { isNumeric, pathOf } from "./case.js";
import { button, make } from "./parts.js";
import { say, spell } from "./words.js";

const ISO_DATE = /^(\d{4}-\d\d-\d\d)?$/;
let count = 0;

export const shownText = (entry) => entry?.typed ?? spell(entry?.value);

// What the input takes, in a few words.
export function expected(field) {
  const kinds = { number: "a number", integer: "a whole number", date: "a date", boolean: "yes or no" };
  if (field.closed) return say("a listed value");
  return Object.hasOwn(kinds, field.kind) ? say(kinds[field.kind]) + (field.bounds ? say("between", ...field.bounds.map(spell)) : "") : "";
}

function select(choices, entry, set) {
  const shown = shownText(entry), options = choices.map(spell);
  const element = make("select", {}, make("option"), options.map((text) => make("option", { value: text }, text)));
  const usual = options.find((text) => text.localeCompare(shown, undefined, { sensitivity: "base" }) === 0);
  if (shown && !options.includes(shown) && !usual) element.append(make("option", { value: shown }, shown));
  element.value = options.includes(shown) ? shown : usual ?? shown;
  element.oninput = () => set(element.selectedIndex ? { value: choices[element.selectedIndex - 1] ?? element.value } : null);
  return element;
}

function ticks(choices, entry, set) {
  const chosen = shownText(entry).split(";").map((text) => text.trim());
  const boxes = choices.map((choice) => make("input", { type: "checkbox", checked: chosen.includes(spell(choice)) }));
  const oninput = () => set({ value: choices.filter((_, at) => boxes[at].checked) });
  return make("span", { className: "ticks", oninput, tabIndex: -1 }, boxes.map((box, at) => make("label", {}, box, spell(choices[at]))));
}

function textBox(field, entry, set) {
  const value = shownText(entry), type = field.kind === "date" && ISO_DATE.test(value) ? "date" : "text";
  const input = make("input", { type, value, oninput: () => set(input.value.trim() ? { typed: input.value } : null) });
  if (isNumeric(field) && field.bounds?.[0] >= 0) input.inputMode = "decimal";
  input.placeholder = field.bounds?.map(spell).join(" – ") ?? (field.list ? "a; b" : "");
  if (!field.values.length) return [input];
  const list = make("datalist", { id: `values-${++count}` }, field.values.map((each) => make("option", { value: spell(each) })));
  input.setAttribute("list", list.id);
  return [input, list];
}

function control(field, entry, set) {
  if (field.list) return field.closed ? [ticks(field.values, entry, set)] : textBox(field, entry, set);
  if (field.kind === "boolean") return [select([true, false], entry, set)];
  return field.closed ? [select(field.values, entry, set)] : textBox(field, entry, set);
}

function itemList(field, holder, path, changed) {
  const items = holder.get(field.key)?.items;
  const replace = (next) => {
    holder.set(field.key, { items: next });
    const fresh = itemList(field, holder, path, changed);
    element.replaceWith(fresh);
    const last = fresh.querySelector(":scope > .item:last-of-type :is(input, select)");
    ((next.length > (items?.length ?? 0) && last) || fresh.querySelector(":scope > .row > button")).focus();
    changed();
  };
  const cards = (items ?? []).map((item, at) => make("section", { className: "item" },
    make("div", { className: "heading" }, make("strong", {}, `${at + 1}`),
      button(say("remove"), () => replace(items.toSpliced(at, 1)), { className: "link", ariaLabel: `${say("remove")} ${path}[${at + 1}]` })),
    field.fields.map((inner) => fieldRow(inner, item, `${path}[${at + 1}]`, changed))));
  const element = make("fieldset", { className: "field list" }, make("legend", {}, field.key, items && ` (${items.length})`), cards,
    make("div", { className: "row" },
      button(say("add"), () => replace([...(items ?? []), new Map()]), { className: "add" }),
      !items && button(say("none"), () => replace([]))),
    make("small", { className: "error" }));
  element.dataset.path = path;
  return element;
}

// The line under the control is always there, so that an error moves nothing.
export function fieldRow(field, holder, prefix, changed) {
  const path = pathOf(prefix, field.key), id = `field-${++count}`;
  if (field.fields) return itemList(field, holder, path, changed);
  const set = (entry) => (entry ? holder.set(field.key, entry) : holder.delete(field.key), changed());
  const parts = control(field, holder.get(field.key), set);
  Object.assign(parts[0], { id, name: path }).setAttribute("aria-describedby", `${id}-error`);
  const row = make("div", { className: "field" },
    make("label", { htmlFor: id }, field.key || say("value"), field.required && " *"), parts,
    make("small", { className: "error", id: `${id}-error` }));
  row.dataset.path = path;
  return row;
}
