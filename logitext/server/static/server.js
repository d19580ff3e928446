// Requests to the server that this page came from, with its token if it wants one.

import { ask, element } from "./dom.js";

const TOKEN = "logitext-token";

/** The response, whatever its status. */
async function send(path, { method, body, signal } = {}) {
  for (;;) {
    const token = sessionStorage.getItem(TOKEN);
    const headers = { "Content-Type": "application/json" };
    if (token) headers.Authorization = `Bearer ${token}`;
    const response = await fetch(path, { method: method ?? (body ? "POST" : "GET"), headers, body, signal })
      .catch((error) => { throw signal?.aborted ? error : new Error("the server cannot be reached"); });
    if (response.status !== 401 || !(await askForToken(token))) return response;
  }
}

/** A successful response, or else an error with the server's message and code. */
export async function request(path, { json, ...options } = {}) {
  const response = await send(path, { ...options, body: json && JSON.stringify(json) });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: { message: response.statusText } }));
  throw Object.assign(new Error(error.message), { code: error.code });
}

export const call = async (path, options) => (await request(path, options)).json();

export async function* jsonLines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    for (const line of lines) yield JSON.parse(line);
  }
}

async function askForToken(refused) {
  const field = element("input", { type: "password", "aria-label": "Token", pattern: " *[!-~]+ *" });
  const words = refused ? "That token was refused." : "It is kept until you close this tab.";
  if (!(await ask("This server needs its token", element("p", {}, words), ["Continue"], field))) {
    return false;
  }
  sessionStorage.setItem(TOKEN, field.value.trim());
  return true;
}
