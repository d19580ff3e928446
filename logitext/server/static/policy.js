// Open, start, edit and save a policy, without losing an edit that was made here or elsewhere.

import { showChanges } from "./changes.js";
import { download, h, redraw } from "./dom.js";
import { aside } from "./parts.js";
import { call, command, refresh, statusOf, urlOf } from "./server.js";
import { Failure, ask, attempt, failedWith, keep, keepCurrent, recall, state } from "./state.js";

const SAVING = "save the policy";
const MOST_REPLAYED = 200;

/** @param {OpenPolicy} policy */
export const isEdited = ({ text, file }) => text !== file.text;

/** @param {OpenPolicy} policy */
export const needsSaving = (policy) => isEdited(policy) || policy.file.tag === null || !policy.status.served;

let lastAskedFor = "";

/** Until the new policy has come, the editor still belongs to the old one. @param {string} name */
export const openPolicy = (name) => attempt("open the policy", async () => {
  lastAskedFor = name;
  const [{ server, policy: status }, file] = await Promise.all([statusOf(name), call(urlOf(name))]);
  const id = server.policies.find((each) => each.name === name)?.id;
  if (lastAskedFor !== name || !status || !id) return;
  // An edit keeps the file that it began from, so that saving notices any change made since.
  const edit = recall(sessionStorage, `edit:${id}`) ?? recall(localStorage, `edit:${id}`) ?? { file, text: file.text };
  state.server = server;
  state.policy = {
    name, id, url: urlOf(name), status, file: edit.file, text: edit.text,
    isSaving: false, preview: null, draft: null,
    trial: { message: Object.create(null), chat: [{ role: "user", content: "" }], recent: [], retries: 0, result: null }, evidence: new Map(),
    upload: null, isOpeningFile: false, table: null, labelsSaved: 0, scores: null,
    tuning: { learns: true, budget: null },
    wish: { criterion: "mcdc", style: "" }, suiteId: null, suite: null,
    ...recall(sessionStorage, `suite:${id}`),
  };
  document.title = `${name} · Logitext`;
  history.replaceState(null, "", `?${new URLSearchParams({ policy: name })}${location.hash}`);
});

/**
 * Each tab keeps its own edit over a reload, and a new tab begins with the latest of any.
 * @param {OpenPolicy} policy @param {string} text @param {PolicyFile} file
 */
export function setText(policy, text, file = policy.file) {
  const [key, before] = [`edit:${policy.id}`, policy.text];
  Object.assign(policy, { text, file });
  const edit = isEdited(policy) ? { file, text } : null;
  keep(sessionStorage, key, edit);
  if (edit || recall(localStorage, key)?.text === before) keep(localStorage, key, edit);
}

/** Returns whether closing this tab would lose its edit, as another tab has a later one. @param {OpenPolicy} policy */
export const hasOnlyCopy = (policy) => isEdited(policy) && recall(localStorage, `edit:${policy.id}`)?.text !== policy.text;

// Follow what other programs do to the file, unless that would lose an edit made here.
keepCurrent({
  task: "read the policy",
  subject: ({ isSaving, status }) => !isSaving && status.files,
  async load(policy, signal) {
    /** @type {PolicyFile} */
    const file = await call(policy.url, { signal });
    if (!isEdited(policy) || policy.text === file.text) setText(policy, file.text, file);
    else if (file.tag === null) setText(policy, policy.text, { ...policy.file, tag: null });
  },
});

keepCurrent({
  task: "check the policy",
  subject: ({ text, status }) => [text, status.files],
  version: () => state.visits,
  delay: 200,
  async load(policy, signal) {
    const { text } = policy;
    const preview = { ...await call(`${policy.url}/preview`, { json: { text }, signal }), text };
    if (preview.layout && policy.preview && !policy.preview.layout) state.notices.delete(SAVING);
    policy.preview = preview;
    if (preview.layout) policy.draft = preview;
  },
});

/** @param {OpenPolicy} policy @returns {Promise<void>} */
export const save = (policy) => attempt(SAVING, async () => {
  if (policy.isSaving || !needsSaving(policy)) return;
  const { text, file } = policy;
  policy.isSaving = true;
  redraw();
  try {
    const { tag, changes } = await call(policy.url, { method: "PUT", json: { text, tag: file.tag, messages: messagesSeen(policy) } });
    setText(policy, policy.text, { text, tag });
    await refresh();
    if (changes) showChanges(changes, policy.draft?.layout);
  } catch (error) {
    if (!(error instanceof Failure && error.details.theirs)) throw error;
    settleConflict(policy, error.details.theirs, error.details.difference);
  } finally {
    policy.isSaving = false;
  }
});

/** Returns those that were tried or generated, for the server to say which the edit flips. @param {OpenPolicy} policy */
function messagesSeen({ trial, suite }) {
  const inputs = Object.keys(suite?.layout.inputs ?? {});
  const generated = (suite?.cases ?? []).slice(0, MOST_REPLAYED)
    .map(({ texts, values }) => ({ ...Object.fromEntries(inputs.map((name) => [name, values[name]])), ...texts }));
  return [...trial.recent.filter((message) => !Object.values(message).some(Array.isArray)), ...generated];
}

/** @param {OpenPolicy} policy @param {PolicyFile} theirs @param {string[]} difference */
async function settleConflict(policy, theirs, difference) {
  const line = (/** @type {string} */ words) =>
    (words.startsWith("@@") ? h("hr") : h(words[0] === "-" ? "del" : words[0] === "+" ? "ins" : "div", {}, words));
  const { button } = await ask("Not saved", [
    h("p", {}, "Someone has changed the file since you opened it. Their lines are marked −, and yours +."),
    h("pre", { class: "difference" }, difference.slice(1).map(line)),
    aside("A copy of the version that you replace is downloaded."),
  ], ["Keep editing", "Load theirs", "Save mine over it"]);
  if (button === "Load theirs") {
    download(`${policy.name}.mine.lt`, new Blob([policy.text]));
    setText(policy, theirs.text, theirs);
  } else if (button === "Save mine over it") {
    download(`${policy.name}.theirs.lt`, new Blob([theirs.text]));
    setText(policy, policy.text, theirs);
    await save(policy);
  }
  redraw();
}

/** @param {OpenPolicy} policy */
export const revert = (policy) => attempt("discard the edit", async () => {
  if ((await ask("Discard your edit?", [], ["Keep editing", "Discard"])).button !== "Discard") return;
  const file = await call(policy.url);
  setText(policy, file.text, file);
});

/** What was typed stays in the dialog until it has become a draft. @returns {Promise<void>} */
export const startPolicy = () => attempt("start the policy", async () => {
  const { button, fields } = await ask("Start a policy", [
    aside("Paste your rules as they are written. The model marks them up and drafts the logic, "
      + "and changes none of your words. Nothing is served until you save."),
    h("label", {}, "Name", h("input", { name: "name", required: true, placeholder: "chat", value: state.newPolicy.name })),
    h("label", {}, "Rules", h("textarea", {
      name: "rules", required: true, rows: 12, placeholder: "We remove messages that threaten someone, unless…",
    }, state.newPolicy.rules)),
  ], ["Draft it", "Cancel"]);
  state.newPolicy = { name: fields.name, rules: fields.rules };
  if (button !== "Draft it") return;
  const name = fields.name.trim().replace(/\.lt$/, "");
  const draft = (/** @type {boolean} */ replace) => command("workbench/policies", { json: { name, text: fields.rules, replace } });
  const { id } = await draft(false).catch(async (error) => {
    if (!failedWith(error, "conflict")) throw error;
    const loss = aside(`\`${name}\` has a draft that is not saved. A new draft would replace it.`);
    return (await ask("Replace the draft?", loss, ["Choose another name", "Replace it"])).button === "Replace it" ? draft(true) : {};
  });
  if (!id) return startPolicy();
  for (const storage of [sessionStorage, localStorage]) keep(storage, `edit:${id}`, null);
  state.newPolicy = { name: "", rules: "" };
  location.hash = "#write";
  await openPolicy(name);
});
