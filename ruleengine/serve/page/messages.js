// The service's messages are English. These are the Spanish of those that files and drafts most often meet.
import { language } from "./words.js";

const SPANISH = [
  [/^(".*") in column (.+) is not a number$/s, "$1 no es un número (columna $2)"],
  [/^(".*") in column (.+) is not a date\b.*$/s, "$1 no es una fecha (columna $2)"],
  [/^(.+) in column (.+) could be (.+) or (.+)$/s, "$1 podría ser $3 o $4 (columna $2)"],
  [/^(.+?) is (.+), which is not a number\b.*$/s, "$1 es $2, que no es un número"],
  [/^(.+?) is (.+), which is not a whole number\b.*$/s, "$1 es $2, que no es un número entero"],
  [/^(.+?) is (.+), which is not a date\b.*$/s, "$1 es $2, que no es una fecha"],
  [/^(.+?) is (.+), which is not between (\S+) and (\S+)$/s, "$1 es $2, que no está entre $3 y $4"],
  [/^(.+?) is (.+), which is not among its declared values\b.*$/s, "$1 es $2, que no es uno de sus valores"],
  [/^(.+?) is (.+), which is neither yes nor no\b.*$/s, "$1 es $2, que no es ni sí ni no"],
  [/^(.+) is required, but it is not given$/s, "falta $1, que es obligatorio"],
  [/^(.+) is not given, but (.+) is, which no rule uses$/s, "falta $1, y hay un $2 que ninguna regla usa"],
  [/^correct the name, or add an empty (.+) if it is truly missing$/s, "corrige el nombre, o añade $1 en blanco si de verdad falta"],
  [/^the table has no column for (.+)$/s, "faltan columnas: $1"],
  [/^several sheets hold a table: (.+)$/s, "hay varias hojas con datos: $1"],
  [/^the row has (\d+) of the header's (\d+) cells\b.*$/s, "la fila tiene $1 celdas y la cabecera $2"],
  [/^the row has (\d+) cells and the header (\d+)\b.*$/s, "la fila tiene $1 celdas y la cabecera $2"],
  [/^column (.+): rules read it, and it is blank in every row$/s, "la columna $1 está vacía, y las reglas la leen"],
  [/^did you mean ([^?]+)\?$/s, "¿quisiste decir $1?"],
  [/^(.+), line (\d+)$/s, "$1, línea $2"],
  [/^(.+), row (\d+)$/s, "$1, fila $2"],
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
