// A message to try on the editor's text, and what each clause makes of it.

import { basisLine, changeInDraft } from "./basis.js";
import { h, reveal } from "./dom.js";
import { bound, button, card, menu, withCode } from "./parts.js";
import { call } from "./server.js";
import { causeOf, keepCurrent } from "./state.js";
import { clauseList, evidencePanel, outcomeCards } from "./verdicts.js";

const RECENT_MESSAGES = 20;

/** Returns the texts and inputs that have a field. A chat fills the others. @param {Layout} layout */
const fieldsOf = ({ texts, inputs, takes_chats: takesChats }) =>
  (takesChats ? Object.keys(inputs).filter((name) => name !== "role") : [...texts, ...Object.keys(inputs)]);

/** Returns what the fields hold for the draft, unless there is nothing to judge. @param {OpenPolicy} policy @returns {Tried | null} */
function messageOf({ draft, trial }) {
  if (!draft) return null;
  const { texts, inputs, takes_chats: takesChats } = draft.layout;
  const message = Object.fromEntries(fieldsOf(draft.layout).map((name) => [name, trial.message[name] ?? ""]));
  if (takesChats) {
    const chat = trial.chat.filter(({ content }) => content.trim());
    return chat.length ? { ...message, [texts.find((name) => name !== "previous") ?? ""]: chat } : null;
  }
  return (texts.length ? texts : Object.keys(inputs)).some((name) => message[name].trim()) ? message : null;
}

/** @param {OpenPolicy} policy */
const questionOf = (policy) => messageOf(policy) && JSON.stringify([policy.draft?.layout.basis, messageOf(policy)]);

/** @param {OpenPolicy} policy */
const resultOf = (policy) => (policy.trial.result?.question === questionOf(policy) ? policy.trial.result : null);

/** Returns the verdict, only if it is that of the message and the draft that are on show. @param {OpenPolicy} policy */
export const triedVerdict = (policy) => resultOf(policy)?.verdict ?? null;

/** @param {OpenPolicy} policy @param {Values} values */
export function tryMessage({ trial }, values) {
  trial.message = Object.setPrototypeOf(Object.fromEntries(Object.entries(values).map(([name, value]) => [name, String(value)])), null);
  reveal("#trial");
}

keepCurrent({
  task: "try the message",
  subject: questionOf,
  version: ({ trial }) => trial.retries,
  delay: 400,
  async load(policy, signal) {
    const [{ trial }, question, message] = [policy, questionOf(policy), messageOf(policy)];
    if (!question || !message) return;
    try {
      trial.result = { question, verdict: await call(`${policy.url}/try`, { json: { text: policy.draft?.text, message }, signal }), failure: null };
      const wasItsBeginning = (/** @type {Tried} */ old) => Object.keys(message).every((name) => String(message[name]).startsWith(String(old[name])));
      trial.recent = [...trial.recent.filter((old) => !wasItsBeginning(old)), message].slice(-RECENT_MESSAGES);
    } catch (error) {
      if (!signal.aborted) trial.result = { question, verdict: null, failure: causeOf(error) };
    }
  },
});

/** @param {OpenPolicy} policy */
export function trialPanel(policy) {
  const [{ draft }, message, result] = [policy, messageOf(policy), resultOf(policy)];
  const progress = h("span", { class: "quiet end", role: "status" }, message && !result && "Judging…");
  if (!draft) return card({ id: "trial" }, "Try a message", progress, policy.preview && h("p", { class: "empty" }, "Mend the source's errors to try it."));
  const [{ layout, text }, verdict] = [draft, result?.verdict ?? null];
  const tryAgain = () => Object.assign(policy.trial, { result: null, retries: policy.trial.retries + 1 });
  return card({ id: "trial" }, layout.takes_chats ? "Try a chat" : "Try a message", progress,
    basisLine(policy, layout.basis, changeInDraft(layout.basis, policy)),
    h("div", { class: "scroller padded" },
      h("div", { id: "fields" }, layout.takes_chats && chatFields(policy, layout), fields(policy, layout)),
      h("div", { id: "outputs", class: "result", "aria-live": "polite" },
        result?.failure && h("p", { class: "failure" }, withCode(result.failure), " ", button("Try again", tryAgain)),
        verdict && message && [outcomeCards(layout, verdict), evidencePanel(policy, layout, verdict, { message, text })]),
      h("div", { id: "clauses", class: "result" }, clauseList(layout, verdict))));
}

/** @param {OpenPolicy} policy @param {Layout} layout */
function chatFields({ trial }, { inputs }) {
  const { chat } = trial;
  const roles = Array.isArray(inputs.role) ? inputs.role : ["user", "assistant"];
  const add = () => chat.push({ role: chat.at(-1)?.role === "user" ? "assistant" : "user", content: "" });
  return [
    chat.map((turn, place) => h("div", { class: "turn" },
      h("span", { class: "quiet" }, `Turn ${place + 1}`),
      "role" in inputs && menu({ "aria-label": `Role of turn ${place + 1}`, ...bound(turn.role, (role) => (turn.role = role)) },
        [...new Set([...roles, turn.role])].map((role) => [role, role])),
      chat.length > 1 && button("Remove", () => chat.splice(place, 1), { class: "link end", "aria-label": `Remove turn ${place + 1}` }),
      h("textarea", {
        "aria-label": `Turn ${place + 1}`, rows: 2, created: (/** @type {HTMLElement} */ field) => place > 0 && field.focus(),
        ...bound(turn.content, (content) => (turn.content = content)),
      }))),
    h("p", { class: "turn" }, button("Add a turn", add), h("span", { class: "quiet" }, "The verdict is on the last turn.")),
  ];
}

/** @param {OpenPolicy} policy @param {Layout} layout */
function fields({ trial }, layout) {
  const [{ texts, inputs, defaults }, names] = [layout, fieldsOf(layout)];
  const isAlone = names.length === 1 && texts.includes(names[0]);
  return names.map((name) => {
    const attributes = { name, "aria-label": name, ...bound(trial.message[name] ?? "", (value) => (trial.message[name] = value)) };
    const [type, unset] = [inputs[name], defaults[name] == null ? "not given" : `${defaults[name]}, by default`];
    const field = !type ? h("textarea", { ...attributes, rows: 3, placeholder: "Type a message to see how each clause is judged." })
      : type === "number" ? h("input", { ...attributes, inputmode: "decimal", placeholder: unset })
      : menu(attributes, ["", ...(type === "bool" ? ["true", "false"] : type)].map((value) => [value, value || unset]));
    return h("label", { key: name }, !isAlone && name, field);
  });
}
