// Requests to the studio's server. Their other side is routes.py.

const UNREACHABLE = "The studio does not answer. Is `impasto studio` still running?";

let sessionPath = "";

async function fetchJson(url, settings) {
  const response = await fetch(url, settings).catch(() => {
    throw new Error(UNREACHABLE);
  });
  const answer = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

/** Join this browser's session, or begin one. Call this before anything else here. */
export async function resumeSession() {
  const query = new URLSearchParams({ id: localStorage.getItem("session") ?? "" });
  const { id } = await fetchJson(`/sessions?${query}`, { method: "POST" });
  localStorage.setItem("session", id);
  sessionPath = `/sessions/${id}`;
}

/** The address of something in this session. */
export const urlOf = (path) => sessionPath + path;

/** Make a request whose body is a file or JSON text. A failure throws a message for the user. */
export function call(method, path, body) {
  const type = typeof body === "string" ? "application/json" : "application/octet-stream";
  return fetchJson(urlOf(path), { method, body, headers: { "Content-Type": type } });
}

/** Send a File, and give the upload's {id, name, isClip}. */
export async function upload(file, { isUnsaved = false } = {}) {
  const megabytes = Number(document.body.dataset.uploadMegabytes);
  if (file.size > megabytes * 1e6) {
    throw new Error(
      `${file.name}: larger than the limit of ${megabytes} MB, which --upload-megabytes raises`,
    );
  }
  const query = new URLSearchParams({ name: file.name });
  if (isUnsaved) query.set("unsaved", "");
  return call("POST", `/uploads?${query}`, file);
}
