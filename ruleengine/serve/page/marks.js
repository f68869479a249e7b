// The Spanish of the marks that stand for values in a report of impact. The service words its own messages.
import { language } from "./words.js";

const SPANISH = [
  [/^\(nothing\)$/, "(nada)"],
  [/^\(undecided\)$/, "(sin decidir)"],
  [/^\(others\)$/, "(otros)"],
  [/^\(now refused\)$/, "(ahora se aparta)"],
  [/^\(no longer refused\)$/, "(ya no se aparta)"],
];

export function translated(message) {
  const found = language() === "es" && SPANISH.find(([pattern]) => pattern.test(message));
  return found ? message.replace(...found) : message;
}
