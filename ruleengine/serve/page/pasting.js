// A case that comes whole: pasted as JSON, or taken from a row.
import { setCase } from "./case.js";
import { byId, faultList, fill } from "./parts.js";
import { call } from "./service.js";
import { emit, state } from "./state.js";
import { openTab } from "./tabs.js";
import { say } from "./words.js";

// Opens the case that the service answered with, or gives its faults.
export function takeCase(answer, named = {}) {
  if (answer.faults) return answer.faults;
  setCase({ ...named, ...answer.facts });
  emit("open", "case");
  openTab("facts");
  openTab("why");
  byId("outcome").focus();
  return [];
}

function mistakeIn(text) {
  try {
    const parsed = JSON.parse(text);
    return parsed?.constructor === Object ? null : { message: say("one object") };
  } catch (error) {
    return { message: say("not json"), hint: error.message };
  }
}

byId("json").onsubmit = async (event) => {
  event.preventDefault();
  const text = byId("pasted").value, mistake = mistakeIn(text);
  // The text goes as it is, so that the service sees a name that is given twice.
  const query = `{"draft": ${JSON.stringify(state.draft)}, "facts": ${text}}`;
  fill("json-faults", faultList(mistake ? [mistake] : takeCase(await call("page/case", query))));
};
