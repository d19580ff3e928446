// A label belongs to a message and a file. It stays in the browser until the server has written it,
// so it outlasts a server that is down, a reload and a closed tab.

import { redraw } from "./dom.js";
import { call, isOnServer, refresh, urlOf } from "./server.js";
import { causeOf, failedWith, keep, recall, state } from "./state.js";

const PREFIX = "unsaved-labels:";

/** Where this tab keeps its unsaved labels. It holds a lock of the same name while it is open. */
let ownKey = "";
let isSending = false;

/** @param {UnsavedLabel[]} labels */
export function setUnsaved(labels) {
  state.unsaved = labels;
  keep(localStorage, ownKey, labels.length ? labels : null);
  redraw();
}

/** @param {Values} labels @param {LabelChanges} changes @returns {Map<string, Value>} */
const changed = (labels, changes) =>
  new Map(/** @type {[string, Value][]} */ (Object.entries({ ...labels, ...changes }).filter(([, value]) => value !== null)));

/** @param {UnsavedLabel} label @param {PolicyName} policy @param {string} file @param {string} key */
const isFor = (label, policy, file, key) => label.policy.id === policy.id && label.file === file && label.key === key;

/** Returns the user's labels and corrections of a row, whether they are saved yet or not. @param {OpenPolicy} policy @param {Row} row */
export const labelsOf = (policy, row) =>
  changed(row.own, state.unsaved.find((each) => isFor(each, policy, policy.status.label_file, row.key))?.labels ?? {});

/** Only the changes are sent, as another tab may have given the message other labels. @param {UnsavedLabel} label */
export function queueLabel(label) {
  const earlier = state.unsaved.find((each) => isFor(each, label.policy, label.file, label.key));
  setUnsaved([...state.unsaved.filter((each) => each !== earlier), { ...label, labels: { ...earlier?.labels, ...label.labels } }]);
  sendLabels();
}

/** Try each unsaved label once. One that is refused stays, with the cause, and holds up no other. */
export async function sendLabels() {
  if (isSending || !state.isOnline || !state.unsaved.length) return;
  isSending = true;
  const tried = new Set();
  for (let label; state.isOnline && (label = state.unsaved.find((each) => !tried.has(each)));) {
    tried.add(label);
    await send(label);
  }
  isSending = false;
  await refresh();
}

/** @param {UnsavedLabel} label */
async function send(label) {
  const { policy, file, key, message, labels } = label;
  try {
    if (!isOnServer(policy)) throw new Error(`this server does not have the policy \`${policy.name}\` that they were made for`);
    await call(`${urlOf(policy.name)}/labels`, { method: "PUT", json: { file, message, labels } });
  } catch (error) {
    label.refusal = failedWith(error, "unreachable") ? undefined : causeOf(error);
    return redraw();
  }
  const open = state.policy;
  if (open && isFor(label, open, open.status.label_file, key)) {
    open.labelsSaved++;
    for (const row of open.table?.loaded?.rows.values() ?? []) {
      if (row.key === key) row.own = Object.fromEntries(changed(row.own, labels));
    }
  }
  setUnsaved(state.unsaved.filter((each) => each !== label));
}

/** Take over the unsaved labels of each other tab once it has closed, which frees its lock. */
export function watchOtherTabs() {
  ownKey = PREFIX + crypto.randomUUID();
  navigator.locks.request(ownKey, () => new Promise(() => {}));
  const watched = new Set([ownKey]);
  const watch = (/** @type {string | null} */ key) => {
    if (!key?.startsWith(PREFIX) || watched.has(key)) return;
    watched.add(key);
    navigator.locks.request(key, () => {
      for (const label of recall(localStorage, key) ?? []) queueLabel(label);
      keep(localStorage, key, null);
    });
  };
  Object.keys(localStorage).forEach(watch);
  addEventListener("storage", ({ key }) => watch(key));
}
