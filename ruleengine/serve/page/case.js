// The facts of the case. A record maps each key to {value}, as it came; {typed}, as someone typed it; or {items}.
import { emit, on, state } from "./state.js";
import { swapMarks } from "./words.js";

export const record = new Map();
export const isNumeric = ({ kind }) => ["number", "integer"].includes(kind);
const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

// The name by which the service speaks of a fact, such as líneas[2].cantidad.
export const pathOf = (prefix, key) => [prefix, key].filter(Boolean).join(".");

// Each field, with the record that holds its entry and its path; through all the items that there are.
export function* places(fields = state.rules.form, holder = record, prefix = "") {
  for (const field of fields) {
    const path = pathOf(prefix, field.key);
    yield { field, holder, path };
    const items = (field.fields && holder.get(field.key)?.items) || [];
    for (const [at, item] of items.entries()) yield* places(field.fields, item, `${path}[${at + 1}]`);
  }
}

function entries(facts, fields) {
  return Object.entries(facts).filter(([, value]) => value !== null).map(([key, value]) => {
    const inner = fields.find((field) => field.key === key)?.fields;
    const hasItems = inner && Array.isArray(value) && value.every(isObject);
    return [key, hasItems ? { items: value.map((item) => new Map(entries(item, inner))) } : { value }];
  });
}

// `facts` are under the form's keys.
export function setCase(facts) {
  record.clear();
  for (const entry of entries(facts, state.rules.form)) record.set(...entry);
  emit("case");
  emit("facts");
}

export function applyChanges(changes) {
  const found = new Map([...places()].map((place) => [place.path, place]));
  for (const [path, value] of Object.entries(changes)) {
    const { holder, field } = found.get(path) ?? { holder: record, field: { key: path } };
    holder.set(field.key, { value });
  }
  emit("case");
  emit("facts");
}

function asQuery(holder, fields) {
  const facts = [], typed = [];
  for (const [key, entry] of holder) {
    if (entry.items) {
      const inner = fields.find((field) => field.key === key)?.fields ?? [], arePlain = inner.some((field) => !field.key);
      const items = entry.items.map((item) => asQuery(item, inner));
      facts.push([key, items.map((item) => (arePlain ? item.facts[""] ?? null : item.facts))]);
      typed.push([key, items.map((item) => item.typed)]);
    } else if ("typed" in entry) typed.push([key, entry.typed]);
    else facts.push([key, entry.value]);
  }
  return { facts: Object.fromEntries(facts), typed: Object.fromEntries(typed) };
}

export const facts = () => asQuery(record, state.rules.form);

// A number typed with one language's marks must mean the same after a switch to the other.
on("language", () => {
  for (const { field, holder } of state.rules ? places() : []) {
    const entry = holder.get(field.key);
    if (entry?.typed && (isNumeric(field) || (!field.kind && /^[-+\d.,\s]+$/.test(entry.typed)))) entry.typed = swapMarks(entry.typed);
  }
});
