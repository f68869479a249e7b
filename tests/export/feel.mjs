// Applies hit policies around feelin, which evaluates the FEEL. Each line in is a model and its records.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const feelin = await import(pathToFileURL(createRequire(import.meta.url).resolve("feelin")));
const evaluate = (text, scope) => feelin.evaluate(text, scope).value;
const matches = (text, scope, value) => feelin.unaryTest(text, { ...scope, "?": value }).value === true;
const AGGREGATIONS = { SUM: "sum", MAX: "max", MIN: "min" };

function decide(table, scope) {
  const inputs = table.inputs.map((text) => evaluate(text, scope));
  const hits = table.rules
    .filter(([cells]) => cells.every((cell, at) => cell === "-" || matches(cell, scope, inputs[at])))
    .map(([, output]) => evaluate(output, scope));
  if (!hits.length) return null;
  if (table.aggregation) return evaluate(`${AGGREGATIONS[table.aggregation]}(hits)`, { hits });
  if (table.hitPolicy === "COLLECT") return hits;
  if (table.hitPolicy !== "FIRST" && new Set(hits).size > 1) throw Error(`${table.name} breaks its hit policy`);
  return hits[0];
}

function answer(model, record) {
  const scope = {};
  for (const [name, parameters, body] of model.functions)
    scope[name] = evaluate(`function(${parameters.join(", ")}) ${body}`, scope);
  for (const [name, value] of Object.entries(record))
    scope[name] = value?.date ? evaluate(`date("${value.date}")`, {}) : value;
  const shown = (value) => (Array.isArray(value) ? value.map(shown) : (value?.toJSON?.() ?? value));
  return Object.fromEntries(model.decisions.map((table) => [table.name, shown((scope[table.name] = decide(table, scope)))]));
}

for await (const line of createInterface({ input: process.stdin })) {
  const [model, records] = JSON.parse(line);
  try {
    console.log(JSON.stringify(records.map((record) => answer(model, record))));
  } catch (error) {
    console.log(JSON.stringify(String(error)));
  }
}
