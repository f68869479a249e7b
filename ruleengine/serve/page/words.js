// The page's own words, in Spanish and English.
const WORDS = {
  language: ["Idioma", "Language"],
  token: ["Clave de acceso", "Access token"],
  enter: ["Entrar", "Enter"],
  facts: ["Datos del caso", "Facts"],
  clear: ["Vaciar", "Clear"],
  decision: ["Decisión", "Decision"],
  report: ["Guardar informe", "Save report"],
  why: ["Por qué", "Why"],
  other: ["Otro resultado", "Another result"],
  rules: ["Reglas", "Rules"],
  table: ["Archivo", "File"],
  editor: ["Probar un cambio", "Try a change"],
  attribute: ["Atributo", "Attribute"],
  value: ["Valor", "Value"],
  "why not": ["¿Por qué no?", "Why not?"],
  "how to": ["¿Qué lo cambiaría?", "What would change it?"],
  fixed: ["Datos que no pueden cambiar", "Facts that cannot change"],
  apply: ["Aplicar al caso", "Apply to the facts"],
  fired: ["aplicada", "fired"],
  lost: ["superada", "beaten"],
  "in doubt": ["en duda", "in doubt"],
  failed: ["no se cumple", "failed"],
  drop: ["Suelta aquí un CSV o un Excel para decidir todas sus filas", "Drop a CSV or Excel file here to decide every row"],
  reading: ["Opciones de lectura", "Reading options"],
  separator: ["Separador", "Separator"],
  decimal: ["Signo decimal", "Decimal mark"],
  "date format": ["Formato de fecha", "Date format"],
  sheet: ["Hoja", "Sheet"],
  "scratch help": ["Los cambios solo valen en esta página: el archivo no se toca.", "Changes hold only on this page: the file is not touched."],
  discard: ["Descartar", "Discard"],
  "scratch in use": ["Estás viendo tu borrador, no las reglas en servicio.", "You are looking at your draft, not at the rules in service."],
  "scratch fine": ["Sin errores.", "No mistakes."],
  stale: ["El último cambio no ha entrado en servicio, y siguen las reglas anteriores. El motivo:", "The last edit has not gone live, and the rules before it are still in service. The reason:"],
  offline: ["No hay conexión con el servicio.", "The service cannot be reached."],
  yes: ["sí", "yes"],
  no: ["no", "no"],
  undecided: ["sin decidir", "undecided"],
  matters: ["Aún importan:", "Still needed:"],
  nothing: ["Ninguna regla se aplica.", "No rule applies."],
  working: ["Calculando…", "Working…"],
  line: ["Línea {0}", "Line {0}"],
  count: ["{0} reglas · {1}", "{0} rules · {1}"],
  summary: ["{0}: {1} filas, {2} sin decidir", "{0}: {1} rows, {2} undecided"],
  explain: ["Explicar la fila {0}", "Explain row {0}"],
  previous: ["Anteriores", "Previous"],
  next: ["Siguientes", "Next"],
  "go to": ["Ir a la fila", "Go to row"],
  download: ["Descargar {0}", "Download {0}"],
  "too large": ["El archivo pasa de {0} MB; usa ruleengine run.", "The file is over {0} MB; use ruleengine run."],
};

export const language = () => document.documentElement.lang;

export function say(key, ...parts) {
  return WORDS[key][language() === "es" ? 0 : 1].replace(/\{(\d)\}/g, (_, at) => parts[at]);
}

export function spell(value) {
  if (Array.isArray(value)) return value.map(spell).join("; ");
  if (typeof value === "boolean") return say(value ? "yes" : "no");
  if (typeof value === "number" && language() === "es") return String(value).replace(".", ",");
  return String(value ?? "");
}
