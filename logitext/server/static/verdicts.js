// A verdict as the page shows it: each output with its reason in words, and a row for each clause.

import { h } from "./dom.js";
import { button, mark, meter, percent, shown, toneOf, withCode } from "./parts.js";
import { call } from "./server.js";
import { attempt } from "./state.js";

/** @import { Child } from "./dom.js" */

const MOST_DENIALS = 3;

/** Returns the names in the reasons of its outputs. @param {Verdict | null} verdict */
export const deciding = (verdict) => new Set(Object.values(verdict?.outputs ?? {}).flatMap(({ reason }) => Object.keys(reason)));

/** Returns a clause as a statement. An item or an exception only describes a kind of message. @param {Clause} clause */
export function statement({ name, words, kind }, holds = true) {
  if (kind === "item") return `it ${holds ? "falls" : "does not fall"} under “${words}”`;
  if (kind === "exception") return `the exception “${words}” ${holds ? "applies" : "does not apply"}`;
  return `${holds ? "" : "it is false that "}${words || name}`;
}

/** Returns values in words, as in `it is rude; it is false that it is quoted`. @param {Values} values @param {Layout | undefined} layout */
export function inWords(values, layout, mostDenials = Infinity) {
  const [held, denied] = [/** @type {string[]} */ ([]), /** @type {string[]} */ ([])];
  for (const [name, value] of Object.entries(values)) {
    const clause = layout?.clauses.find((each) => each.name === name && each.words);
    if (clause && typeof value === "boolean") (value ? held : denied).push(statement(clause, value));
    else held.push(`${clause?.words ?? name} is ${value}`);
  }
  const denials = denied.length > mostDenials ? [`the ${denied.length} clauses shaded in grey below are false`] : denied;
  return [held.join(", and "), ...denials].filter(Boolean).join("; ");
}

/** @param {Layout} layout @param {Verdict} verdict */
export const outcomeCards = (layout, verdict) =>
  Object.entries(verdict.outputs).map(([name, { value, confidence, reason, cause }]) =>
    h("div", { key: name, class: "outcome", ...toneOf(value, layout.flagged[name]) },
      h("span", {}, h("code", {}, name), h("strong", {}, shown(value))),
      h("span", { class: "quiet" }, confidence != null && `${percent(confidence)} sure`),
      h("p", {}, cause ? withCode(cause) : `because ${inWords(reason, layout, MOST_DENIALS) || "the logic allows nothing else"}`)));

/**
 * Returns the sentences that carry each clause of the reason, or the button that asks for them.
 * @param {OpenPolicy} policy @param {Layout} layout @param {Verdict} verdict
 * @param {{ message: Message, text?: string }} trial Without a `text`, it is the saved policy's.
 */
export function evidencePanel({ url, evidence }, layout, verdict, trial) {
  const decisive = deciding(verdict);
  const clauses = layout.clauses.filter(({ name }) => decisive.has(name) && verdict.values[name] === true);
  const question = JSON.stringify([layout.basis, trial.message]);
  const found = evidence.get(question);
  const find = () => attempt("find the evidence", async () => {
    evidence.set(question, null);
    try {
      evidence.set(question, await call(`${url}/evidence`, { json: trial }));
    } finally {
      if (!evidence.get(question)) evidence.delete(question);
    }
  });
  if (!clauses.length) return null;
  return h("div", { class: "evidence", "aria-live": "polite" }, found
    ? clauses.map((clause) => h("p", { key: clause.id },
      h("span", { class: "quiet" }, `Evidence that ${statement(clause)}: `),
      found[clause.name]?.length ? found[clause.name].map((sentence) => h("mark", { dir: "auto" }, sentence)) : "no sentence carries it alone"))
    : button(found === null ? "Finding the evidence…" : "Show the evidence", find, { class: "link", disabled: found === null }));
}

/** @param {Clause} clause */
export const clauseTitle = ({ name, id, words, kind }) =>
  h("span", { class: "words" }, kind === "exception" && h("em", {}, "Exception: "), words, " ", id === name && h("code", {}, name));

/** @param {Layout} layout @param {Verdict | null} verdict @param {(clause: Clause) => Child} extra Ends each row. */
export function clauseList(layout, verdict, extra = () => null) {
  const decisive = deciding(verdict);
  return h("ul", { class: "clauses" }, layout.clauses.map((clause) => {
    const { name, id } = clause;
    const isAsked = verdict && name in verdict.values;
    const note = verdict?.repaired.includes(name) ? "changed to satisfy a constraint" : verdict?.unknown[name];
    return h("li", { key: id, "data-name": name, "data-value": isAsked && shown(verdict.values[name]), "data-decides": decisive.has(name) },
      isAsked ? mark(verdict.values[name]) : h("span", { class: "mark" }, "●"),
      clauseTitle(clause),
      h("span", { class: "sure quiet" }, isAsked ? likelihood(verdict.values[name], verdict.probabilities[name]) : verdict && "not needed"),
      extra(clause),
      note && h("p", {}, withCode(note)));
  }));
}

/** A false clause has a short bar: the figure is always the chance that it is true. @param {Value | null} value @param {number | null} chance */
function likelihood(value, chance) {
  if (value == null || chance == null) return typeof value === "boolean" && String(value);
  return typeof value === "boolean" ? [`${percent(chance)} likely`, meter(chance)] : `${percent(chance)} sure`;
}
