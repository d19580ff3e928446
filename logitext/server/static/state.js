// The one state that the page is drawn from, and the two ways in which it changes: the user
// `attempt`s something, or a part of it that is kept current is fetched again.

import { redraw } from "./dom.js";

/** @type {State} */
export const state = {
  server: null,
  isOnline: true,
  connections: 0,
  visits: 0,
  view: location.hash.slice(1),
  policy: null,
  unsaved: [],
  notices: new Map(),
  dismissed: new Set(),
  dialogs: [],
  newPolicy: { name: "", rules: "" },
};

/** A request that was refused, or that got no reply. */
export class Failure extends Error {
  /** @param {{ message: string, code?: string }} details */
  constructor(details) {
    super(details.message);
    this.code = details.code;
    /** @type {Record<string, any>} */
    this.details = details;
  }
}

/** @param {unknown} error @param {string[]} codes @returns {error is Failure} */
export const failedWith = (error, ...codes) => error instanceof Failure && codes.includes(error.code ?? "");

/** @param {unknown} error */
export const causeOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * Do what the user asked. A failure shows until it is dismissed, or the same `task` is tried again.
 * @param {string} task As in "save the policy".
 * @param {() => Promise<unknown>} act
 * @param {Notice["remedy"]} [remedy]
 */
export async function attempt(task, act, remedy) {
  state.notices.delete(task);
  redraw();
  try {
    await act();
  } catch (error) {
    state.notices.set(task, { words: `Could not ${task}: ${causeOf(error)}`, remedy });
  }
  redraw();
}

/**
 * @typedef {object} Need
 * @property {string} task
 * @property {(policy: OpenPolicy) => unknown} subject What is needed, if anything. When that
 *   changes, a request that is on its way is dropped.
 * @property {(policy: OpenPolicy) => unknown} [version] When this changes, it is fetched again afterwards.
 * @property {number} [delay] The milliseconds to wait for typing to pause.
 * @property {(policy: OpenPolicy, signal: AbortSignal) => Promise<unknown>} load
 */

/** @type {(() => void)[]} */
const needs = [];

/** Start the requests that the state now calls for. This follows every drawing. */
export const fetchWhatIsNeeded = () => needs.forEach((check) => check());

/** @param {Need} need */
export function keepCurrent({ task, subject, version, delay = 0, load }) {
  /** @type {{ policy?: OpenPolicy | null, subject?: string, version?: string, request?: AbortController }} */
  let last = {};
  const notice = `current: ${task}`;

  /** @param {OpenPolicy} policy @param {number} wait */
  async function run(policy, wait) {
    const own = last;
    const { signal } = (own.request = new AbortController());
    if (wait) await pause(wait);
    if (signal.aborted) return;
    const began = performance.now();
    try {
      await load(policy, signal);
      state.notices.delete(notice);
    } catch (error) {
      // The next status says that the server or its file has gone, and what to do about that.
      const isExplained = signal.aborted || failedWith(error, "unreachable", "not_found", "model_not_found");
      if (!isExplained) state.notices.set(notice, { words: `Could not ${task}: ${causeOf(error)}` });
    }
    redraw();
    // A large result is dear to make, so following one takes half of the server's time at most.
    if (version) await pause(performance.now() - began);
    own.request = undefined;
    check();
  }

  function check() {
    const { policy } = state;
    const wanted = policy && subject(policy);
    const now = { subject: JSON.stringify(wanted), version: JSON.stringify([state.connections, policy && version?.(policy)]) };
    const isOtherSubject = policy !== last.policy || now.subject !== last.subject;
    if (!isOtherSubject && (last.request || now.version === last.version)) return;
    const wait = isOtherSubject && policy === last.policy ? delay : 0;
    last.request?.abort();
    if (!wanted && state.notices.delete(notice)) redraw();
    last = { policy, ...now };
    if (policy && wanted) run(policy, wait);
  }

  needs.push(check);
}

/** @param {number} milliseconds */
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

let dialogsShown = 0;

/**
 * Show a dialog. Resolves to the button that closed it, which is empty for Escape, and its fields.
 * @param {string} title
 * @param {import("./dom.js").Child} body
 * @param {string[]} buttons The first is the one that loses nothing.
 * @returns {Promise<{ button: string, fields: Record<string, string> }>}
 */
export function ask(title, body, buttons) {
  const id = ++dialogsShown;
  redraw();
  return new Promise((resolve) => state.dialogs.push({
    id, title, body, buttons,
    close(button, fields) {
      state.dialogs = state.dialogs.filter((each) => each.id !== id);
      resolve({ button, fields });
    },
  }));
}

/** @param {Storage} storage @param {string} key */
export const recall = (storage, key) => JSON.parse(storage.getItem(key) ?? "null");

/** Keep a value in the browser, or forget it if it is `null`. @param {Storage} storage @param {string} key @param {unknown} value */
export function keep(storage, key, value) {
  try {
    if (value == null) storage.removeItem(key);
    else storage.setItem(key, JSON.stringify(value));
  } catch {
    state.notices.set("storage", { words: "The browser has no room for your unsaved work, so keep this page open until it is saved." });
  }
}
