// Start a policy from plain text, which the model marks up while the page shows it.

import { ask, aside, byId, element } from "./dom.js";
import { reporting } from "./notices.js";
import { on, open, policy, recall, setFile } from "./policy.js";
import { follow } from "./results.js";
import { request } from "./server.js";

const name = element("input", { required: true, placeholder: "chat" });
const text = element("textarea", { required: true, rows: 12, placeholder: "We remove messages that threaten someone, unless…" });

let wasRunning = false;

/** What was typed stays in the dialog until it has become a draft. */
const start = reporting(async () => {
  const words = aside("Paste your rules as they are written. The model marks their clauses and drafts the logic, "
    + "and changes none of your words. Nothing is served until you save.");
  const fields = [element("label", {}, "Name", name), element("label", {}, "Rules", text)];
  if ((await ask("Start a policy", words, ["Draft it", "Cancel"], ...fields)) !== "Draft it") return;
  const chosen = name.value.trim().replace(/\.lt$/, "");
  const draft = (replace) => request("workbench/policies", { json: { name: chosen, text: text.value, replace } });
  // An edit in this tab can outlive the server's draft.
  const isTaken = recall("edit", chosen) || await draft(false).then(() => false, (error) => {
    if (error.code === "conflict") return true;
    throw error;
  });
  if (isTaken) {
    const loss = aside(`\`${chosen}\` has work that is not saved. A new draft would replace it.`);
    if ((await ask("Replace the draft?", loss, ["Choose another name", "Replace it"])) !== "Replace it") return start();
    await draft(true);
  }
  sessionStorage.removeItem(`edit:${chosen}`);
  location.hash = "#write";
  await open(chosen);
  wasRunning = true;
});

follow("drafting", byId("source"), {
  doing: "Drafting",
  unit: "step",
  show({ work, result }) {
    byId("editor").readOnly = Boolean(work?.running);
    byId("source").ariaBusy = Boolean(work?.running);
    if (result && wasRunning) {
      setFile({ text: result.text, tag: null }, result.text);
      name.value = text.value = "";
    }
    wasRunning = Boolean(work?.running);
  },
});

on("open", () => (wasRunning = false));
for (const id of ["new", "first-policy"]) byId(id).addEventListener("click", start);
