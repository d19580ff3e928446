// Ties the panels together: an edit is checked, drawn, and tried on the message.

import { showChanges } from "./changes.js";
import { ask, byId, element, latest, withCode } from "./dom.js";
import * as editor from "./editor.js";
import { showDocument } from "./reading.js";
import { call } from "./server.js";
import * as suite from "./suite.js";
import * as trial from "./trial.js";

const RECENT_MESSAGES = 20;

/** The open policy: its name and URL, its file as last read or saved, its last draft without errors. */
let policy = null;
let isValid = false;
let isSaving = false;
let tried = [];

const isEdited = () => Boolean(policy) && editor.text() !== policy.file.text;

/** Show a failure above the panels. A request that a newer one replaced is no failure. */
const reporting = (work) => async (...given) => {
  try {
    await work(...given);
  } catch (error) {
    if (error.name === "AbortError") return;
    byId("notice").replaceChildren(...withCode(error.message));
    byId("notice").hidden = false;
  }
};

function showState() {
  byId("state").textContent = isEdited() ? "Edited" : "Saved";
  byId("save").disabled = isSaving || !isValid || !isEdited();
  byId("policy").disabled = isSaving; // the reply's tag must go to the policy that was saved
  byId("generate").disabled = !isValid && !suite.isRunning();
}

const check = latest(200, reporting(async (signal) => {
  const text = editor.text();
  const { remarks, layout } = await call(`${policy.url}/preview`, { json: { text }, signal });
  byId("notice").hidden = true;
  editor.showRemarks(remarks);
  isValid = Boolean(layout);
  showState();
  byId("document").classList.toggle("stale", !layout);
  if (!layout) return;
  policy.draft = { text, layout };
  suite.compareWith(text);
  trial.showFields(layout);
  showVerdict(null);
  judge(0);
}));

const judge = latest(400, async (signal) => {
  byId("judging").textContent = "";
  if (!policy.draft) return;
  const message = trial.message();
  const { text, layout } = policy.draft;
  const needed = layout.texts.length ? layout.texts : Object.keys(message);
  if (!needed.some((name) => message[name].trim())) return showVerdict(null);
  byId("judging").textContent = "Judging…";
  byId("outputs").classList.add("stale");
  try {
    showVerdict(await call(`${policy.url}/try`, { json: { text, message }, signal }));
    remember(message);
  } catch (error) {
    if (signal.aborted) return;
    showVerdict(null);
    trial.showFailure(error);
  }
  byId("judging").textContent = "";
});

function showVerdict(verdict) {
  byId("outputs").classList.remove("stale");
  showDocument(policy.draft.layout.tree, verdict);
  trial.showVerdict(policy.draft.layout, verdict);
}

/** Keep a message for replaying on save, in place of those that were only its beginning. */
function remember(message) {
  const leadsTo = (old) => Object.keys(message).every((name) => message[name].startsWith(old[name]));
  tried = [...tried.filter((old) => !leadsTo(old)), message].slice(-RECENT_MESSAGES);
}

async function open(name) {
  const url = `workbench/policies/${encodeURIComponent(name)}`;
  policy = { name, url, file: await call(url), draft: null };
  [isValid, tried] = [false, []];
  byId("policy").value = name;
  document.title = `${name} · Logitext`;
  history.replaceState(null, "", `?${new URLSearchParams({ policy: name })}`);
  for (const id of ["document", "outputs", "clauses"]) byId(id).replaceChildren();
  suite.clear();
  editor.setText(policy.file.text);
  showState();
  judge(0); // drops a verdict that is still on its way for the other policy
  check(0);
}

async function save() {
  if (byId("save").disabled) return;
  const theirs = await write();
  if (theirs) await settleConflict(theirs);
}

/** Resolves to the file on disk if someone has changed it, in which case nothing is written. */
async function write() {
  const text = editor.text();
  isSaving = true;
  showState();
  try {
    const json = { text, tag: policy.file.tag, messages: [...tried, ...suite.messages()] };
    const { tag, changes } = await call(policy.url, { method: "PUT", json });
    policy.file = { text, tag };
    showChanges(changes, policy.draft.layout.flagged);
  } catch (error) {
    if (error.code !== "conflict") throw error;
    const theirs = await call(policy.url);
    if (theirs.tag === policy.file.tag) throw error;
    return theirs;
  } finally {
    isSaving = false;
    showState();
  }
}

async function settleConflict(theirs) {
  const words = element("p", {}, "Someone has changed the file since you opened it.");
  const choice = await ask("Not saved", words, ["Keep editing", "Load theirs", "Save mine over it"]);
  if (choice === "Load theirs") return open(policy.name);
  if (choice !== "Save mine over it") return;
  policy.file = theirs;
  showState();
  await save();
}

/** Follow an edit made in another program, unless that would lose one made here. */
async function catchUp() {
  if (!policy || isEdited()) return;
  const before = policy;
  const file = await call(policy.url);
  if (policy !== before || isEdited() || file.tag === policy.file.tag) return;
  policy.file = file;
  editor.setText(file.text);
  check(0);
}

async function generate() {
  if (suite.isRunning()) return suite.stop();
  const onPick = (values) => {
    trial.setMessage(values);
    byId("trial").scrollIntoView({ block: "nearest" });
    judge(0);
  };
  await suite.generate({ ...policy, ...policy.draft, onPick });
  showState();
}

editor.onEdit(() => {
  showState();
  check();
});
byId("fields").addEventListener("input", () => judge());
byId("save").addEventListener("click", reporting(save));
byId("generate").addEventListener("click", reporting(generate));
byId("download").addEventListener("change", reporting(async ({ target }) => {
  const format = target.value;
  target.value = "";
  await suite.download(format);
}));
byId("policy").addEventListener("change", reporting(async ({ target }) => {
  const name = target.value;
  target.value = policy?.name;
  if (!isEdited() || (await ask("Discard your edit?", [], ["Keep editing", "Discard"])) === "Discard") {
    await open(name);
  }
}));
addEventListener("keydown", (event) => {
  if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  byId("save").click();
});
addEventListener("focus", reporting(catchUp));
addEventListener("beforeunload", (event) => isEdited() && event.preventDefault());

reporting(async () => {
  const { judge: model, data } = await call("v1/models");
  const names = data.map(({ id }) => id);
  byId("judge").textContent = `Judged by ${model}`;
  byId("policy").append(...names.map((name) => element("option", { value: name }, name)));
  const wanted = new URLSearchParams(location.search).get("policy");
  await open(names.includes(wanted) ? wanted : names[0]);
})();
