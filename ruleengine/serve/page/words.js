// Words and values, as the page's language spells them.
import { PHRASES } from "./phrases.js";

export const language = () => document.documentElement.lang;
export const decimalMark = () => (language() === "es" ? "," : ".");
export const swapMarks = (text) => text.replace(/[.,]/g, (mark) => (mark === "." ? "," : "."));

// In a phrase, {0} is the first part, and {one|many} goes by whether that part is 1.
export function say(key, ...parts) {
  const phrase = PHRASES[key][language() === "es" ? 0 : 1];
  return phrase.replace(/\{(?:(\d)|([^{|]*)\|([^}]*))\}/g, (_, at, one, many) => (at ? parts[at] : String(parts[0]) === "1" ? one : many));
}

export const sayIfKnown = (key) => (Object.hasOwn(PHRASES, key) ? say(key) : null);
export const counted = (count, noun) => say(`count ${noun}`, amount(count));

// As it would be typed.
export function spell(value) {
  if (Array.isArray(value)) return value.map(spell).join("; ");
  if (typeof value === "boolean") return say(value ? "yes" : "no");
  if (typeof value === "number") return String(value).replace(".", decimalMark());
  return value && typeof value === "object" ? JSON.stringify(value) : String(value ?? "");
}

// As it is read: a long number has its thousands marked.
export const amount = (value) => (typeof value === "number" ? value.toLocaleString(language(), { maximumSignificantDigits: 15, useGrouping: "min2" }) : spell(value));

// A number with many decimals keeps two, or four digits if it is small, and says so.
export function shortened(number) {
  const digits = Math.abs(number) < 10 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 2 };
  const short = Number(number.toLocaleString("en", { ...digits, useGrouping: false }));
  return short === number ? null : short;
}

export function brief(value) {
  const short = typeof value === "number" ? shortened(value) : null;
  return short === null ? amount(value) : `≈${amount(short)}`;
}

export const rounded = (value, digits) => value.toLocaleString(language(), digits || Math.abs(value) >= 1000 ? { maximumFractionDigits: digits ?? 0 } : { maximumSignificantDigits: 4 });
// Rounded down, so that only a perfect score reads as 100%.
export const percent = (share) => share.toLocaleString(language(), { style: "percent", maximumFractionDigits: 1, roundingMode: share > 0.999 ? "floor" : "halfExpand" });
