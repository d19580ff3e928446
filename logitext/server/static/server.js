// Requests to the server that this page came from, and the poll that follows its status.

import { h, redraw } from "./dom.js";
import { Failure, ask, causeOf, failedWith, pause, state } from "./state.js";

const TOKEN = "logitext-token";
const MILLISECONDS_BETWEEN_POLLS = { working: 400, idle: 1500 };
const MILLISECONDS_FOR_A_STATUS = 20_000;

/** @typedef {{ method?: string, json?: unknown, body?: Blob, signal?: AbortSignal }} Options */

/** Returns a successful response, or throws a `Failure`. @param {string} path @param {Options} options */
export async function request(path, { method, json, body, signal } = {}) {
  for (;;) {
    const token = sessionStorage.getItem(TOKEN);
    const response = await fetch(path, {
      method: method ?? (json ? "POST" : "GET"),
      headers: { "Content-Type": body ? "application/octet-stream" : "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
      body: body ?? JSON.stringify(json),
      signal,
    }).catch(lostConnection);
    if (response.ok) return response;
    if (response.status !== 401) {
      const { error } = await response.json().catch(() => ({}));
      throw new Failure(error ?? { message: `the server replied ${response.status}` });
    }
    if (token === sessionStorage.getItem(TOKEN)) await askForToken(Boolean(token));
  }
}

/** Returns the reply's JSON, if it has any. @param {string} path @param {Options} options @returns {Promise<any>} */
export async function call(path, options = {}) {
  const text = await (await request(path, options)).text().catch(lostConnection);
  options.signal?.throwIfAborted();
  // Without a prototype, a variable named `constructor` is like any other.
  return text && JSON.parse(text, (_, value) => (value instanceof Object && !Array.isArray(value) ? Object.setPrototypeOf(value, null) : value));
}

/** @param {Error} error @returns {never} */
function lostConnection(error) {
  if (error.name === "AbortError") throw error;
  state.isOnline = false;
  throw new Failure({ message: "the server cannot be reached", code: "unreachable" });
}

/** @type {Promise<void> | undefined} */
let askingForToken;

/** Requests that are refused together share one dialog. @param {boolean} wasRefused */
function askForToken(wasRefused) {
  askingForToken ??= ask("This server needs its token", [
    h("p", {}, wasRefused ? "That token was refused." : "It is kept until you close this tab."),
    h("input", { name: "token", type: "password", "aria-label": "Token", required: true, pattern: " *[!-~]+ *" }),
  ], ["Continue"]).then(({ button, fields }) => {
    if (button) sessionStorage.setItem(TOKEN, fields.token.trim());
    askingForToken = undefined;
  });
  return askingForToken;
}

/** @param {string} name */
export const urlOf = (name) => `workbench/policies/${encodeURIComponent(name)}`;

/** @param {string} name @param {AbortSignal} [signal] @returns {Promise<{ server: ServerStatus, policy: PolicyStatus | null }>} */
export const statusOf = (name, signal) => call(`workbench/status?${new URLSearchParams({ policy: name })}`, { signal });

/** Another project's server may have taken the port, with a policy of the same name. @param {PolicyName} policy */
export const isOnServer = ({ id }) => Boolean(state.server?.policies.some((each) => each.id === id));

const polls = { sent: 0, taken: 0 };

/** Fetch the status now. A reply that a later one has overtaken is dropped. */
export async function refresh() {
  const [number, { policy }] = [++polls.sent, state];
  try {
    // The first request may wait for a person to find the token.
    const found = await statusOf(policy?.name ?? "", state.server ? AbortSignal.timeout(MILLISECONDS_FOR_A_STATUS) : undefined);
    if (number < polls.taken) return;
    if (!state.isOnline || (state.server && found.server.id !== state.server.id)) state.connections++;
    [polls.taken, state.isOnline, state.server] = [number, true, found.server];
    if (policy && found.policy && isOnServer(policy)) policy.status = found.policy;
    state.notices.delete("status");
  } catch (error) {
    if (failedWith(error, "unreachable") || !(error instanceof Failure)) state.isOnline = false;
    else state.notices.set("status", { words: causeOf(error) });
  }
  redraw();
}

/** Change something on the server, and return its reply once the status shows that. @param {string} path @param {Options} options */
export async function command(path, options = {}) {
  const reply = await call(path, { method: "POST", ...options });
  await refresh();
  return reply;
}

/** @param {() => void} afterEach */
export async function poll(afterEach) {
  for (;;) {
    await refresh();
    afterEach();
    const isWorking = Object.values(state.policy?.status.works ?? {}).some((work) => work.running);
    await pause(MILLISECONDS_BETWEEN_POLLS[isWorking ? "working" : "idle"]);
  }
}
