// The form of facts. A value is kept as it came, from a file or a list, until someone types over it.
import { byId, make } from "./parts.js";
import { spell } from "./words.js";

const exact = new Map(), typed = new Map();
let fields = new Map(), attributes = [];

function control(attribute, id) {
  const { name, kind, values, closed, bounds, list } = attribute;
  const choices = list ? null : kind === "boolean" ? [true, false] : closed ? values : null;
  const shown = typed.get(name) ?? spell(exact.get(name));
  if (choices) {
    const select = make("select", { id, name }, make("option"), choices.map((choice) => make("option", {}, spell(choice))));
    if (![...select.options].some((option) => option.value === shown)) select.append(make("option", {}, shown));
    select.value = shown;
    select.oninput = () => {
      typed.delete(name);
      exact.set(name, select.value ? choices[select.selectedIndex - 1] ?? select.value : null);
    };
    return [select];
  }
  const input = make("input", { id, name, value: shown, type: kind === "date" ? "date" : "text" });
  if (bounds?.[0] >= 0) input.inputMode = "decimal";
  if (bounds) input.placeholder = bounds.map(spell).join(" – ");
  input.oninput = () => {
    exact.delete(name);
    typed.set(name, input.value);
  };
  if (!values.length) return [input];
  input.setAttribute("list", `${id}-values`);
  return [input, make("datalist", { id: `${id}-values` }, values.map((value) => make("option", { value: spell(value) })))];
}

export function buildForm(inputs = attributes) {
  attributes = inputs;
  fields = new Map(inputs.map((attribute, at) => {
    const caption = make("span", {}, attribute.name + (attribute.required ? " *" : ""));
    return [attribute.name, make("label", {}, caption, control(attribute, `fact-${at}`))];
  }));
  byId("facts").replaceChildren(...fields.values());
}

export function setFacts(facts, keepOthers = false) {
  if (!keepOthers) exact.clear(), typed.clear();
  for (const [name, value] of Object.entries(facts)) typed.delete(name), exact.set(name, value);
  buildForm();
}

// A number typed with one language's marks must mean the same after a switch to the other.
export function swapMarks() {
  const marks = { ".": ",", ",": "." };
  for (const { name, kind } of attributes) {
    if (["number", "integer"].includes(kind) && typed.has(name)) typed.set(name, typed.get(name).replace(/[.,]/g, (mark) => marks[mark]));
  }
}

export const facts = () => ({ facts: Object.fromEntries(exact), typed: Object.fromEntries(typed) });

export const focusField = (name) => fields.get(name)?.control.focus();

export function markFields(needed, faulty) {
  for (const [name, label] of fields) {
    label.classList.toggle("matters", needed.includes(name));
    label.control.setAttribute("aria-invalid", faulty.includes(name));
  }
}
