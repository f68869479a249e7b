// What the views share, and the events by which they follow each other.
export const state = {
  // The descriptions of the rules in service, and of those in use: a draft's, if it loads.
  served: null,
  rules: null,
  // The editor's text while it differs from the rules in service, and why it does not load.
  draft: null,
  draftFaults: null,
  // The service did not say whether it does.
  isDraftUntried: false,
  // The chosen file: its name and content, and how to read it.
  file: null,
  view: "case",
};

const listeners = new Map();

// "rules": those in use, or the language, changed. "editing": the draft is being typed. "facts", "file", "view": so did that.
export function on(events, listener) {
  for (const event of events.split(" ")) listeners.set(event, [...(listeners.get(event) ?? []), listener]);
}

export function emit(event, detail) {
  for (const listener of listeners.get(event) ?? []) listener(detail);
}

export const hasRules = () => Boolean(state.rules?.rules.length) && !state.draftFaults;
