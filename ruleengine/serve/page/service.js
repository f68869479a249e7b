// Requests to the service. Each gives the answer, or {faults} and the status.
import { state } from "./state.js";
import { language, say } from "./words.js";

const GONE = 410;
const offline = () => ({ faults: [{ message: say("offline") }], offline: true });

function headers() {
  const token = sessionStorage.getItem("token");
  // A header holds bytes, so the token goes as UTF-8, one character to a byte.
  const bearer = token && { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}` };
  return { "Accept-Language": language(), ...bearer };
}

export async function call(path, body, read = (response) => response.json()) {
  try {
    const sending = body && { method: "POST", body: typeof body === "string" ? body : JSON.stringify(body) };
    const response = await fetch(path, { headers: headers(), ...sending });
    if (response.ok) return await read(response);
    const refusal = await response.json().catch(() => ({ detail: [{ message: say("failure", response.status) }] }));
    return { faults: refusal.detail, status: response.status, offline: !refusal.detail || response.status > 500 };
  } catch {
    return offline();
  }
}

// Always about the editor's present text, so that no answer is that of an earlier draft.
export const ask = (topic, query, read) => call(`page/${topic}`, { lang: language(), draft: state.draft, ...query }, read);

// Only XMLHttpRequest tells how much of a body has been sent.
function upload(file) {
  return new Promise((resolve) => {
    const request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    request.open("POST", `page/upload?name=${encodeURIComponent(file.name)}`);
    for (const header of Object.entries(headers())) request.setRequestHeader(...header);
    request.upload.onprogress = ({ loaded, total }) => (file.sent = loaded / total);
    request.onloadend = () => {
      const answer = request.response;
      file.sent = null;
      resolve(answer?.upload ? answer : answer?.detail ? { faults: answer.detail } : offline());
    };
    request.send(file.content);
  });
}

// Sends the file first if the service does not hold it, as after a restart.
export async function askAboutFile(topic, query, read) {
  const { file } = state;
  for (let attempt = 0; ; attempt++) {
    const sent = await (file.sending ??= upload(file));
    const answer = sent.faults ? sent : await ask(topic, { upload: sent.upload, reading: file.reading, ...query }, read);
    if (sent.faults || answer.status === GONE) file.sending = null;
    if (answer.status !== GONE || attempt) return answer;
  }
}
