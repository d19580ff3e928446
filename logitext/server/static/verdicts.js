// A verdict as the page shows it: each output with its reason in words, and a row for each clause.

import { h } from "./dom.js";
import { button, mark, meter, percent, shown, toneOf, withCode } from "./parts.js";
import { call } from "./server.js";
import { attempt } from "./state.js";

/** @import { Child } from "./dom.js" */

const MOST_DENIALS = 3;
const LONGEST_QUOTE = 100;
const MOST_IN_THE_POLICYS_ORDER = 8;

/** Returns the names in the reasons of its outputs. @param {Verdict | null} verdict */
export const deciding = (verdict) => new Set(Object.values(verdict?.outputs ?? {}).flatMap(({ reason }) => Object.keys(reason)));

/** @param {string} words */
const quoted = (words) => `“${words.length > LONGEST_QUOTE ? words.slice(0, LONGEST_QUOTE).replace(/\s+\S*$/, "…") : words.replace(/[.:;]$/, "")}”`;

/** Returns a clause as a statement. An item or an exception only describes a kind of message. @param {Clause} clause */
export function statement({ name, words, kind }, holds = true) {
  if (kind === "item") return `it ${holds ? "falls" : "does not fall"} under ${quoted(words)}`;
  if (kind === "exception") return `the exception ${quoted(words)} ${holds ? "applies" : "does not apply"}`;
  return `${holds ? "" : "it is false that "}${words || name}`;
}

/** Returns several false clauses of one kind as one statement, if they are too many to read. @param {Clause[]} clauses @param {number} most */
function denials(clauses, most) {
  if (clauses.length <= most) return clauses.map((clause) => statement(clause, false));
  const several = `the ${clauses.length} shaded`;
  return {
    statement: `${several} clauses are false`,
    item: `it falls under none of ${several} items`,
    exception: `none of ${several} exceptions applies`,
  }[clauses[0].kind];
}

/** Returns values in words, as in `it is rude; it is false that it is quoted`. @param {Values} values @param {Layout | undefined} layout */
export function inWords(values, layout, mostDenials = Infinity) {
  const [held, denied] = [/** @type {string[]} */ ([]), /** @type {Clause[]} */ ([])];
  for (const [name, value] of Object.entries(values)) {
    const clause = layout?.clauses.find((each) => each.name === name && each.words);
    if (clause && value === false) denied.push(clause);
    else held.push(clause && value === true ? statement(clause) : `${clause?.words ?? name} is ${value}`);
  }
  const byKind = ["statement", "item", "exception"].flatMap((kind) => denials(denied.filter((each) => each.kind === kind), mostDenials));
  return [held.join(", and "), ...byKind].filter(Boolean).join("; ");
}

/** The earlier turns stand in for the operator that they make true. @param {Layout} layout @param {Verdict} verdict @param {string} output */
function reasonInWords(layout, verdict, output) {
  const found = verdict.earlier[output];
  const valuesIn = (/** @type {number} */ turn) => Object.fromEntries(found.filter(([at]) => at === turn).map(([, name, value]) => [name, value ?? "unknown"]));
  const earlier = [...new Set(found.map(([turn]) => turn))].map((turn) => `in turn ${turn}, ${inWords(valuesIn(turn), layout)}`);
  const own = Object.entries(verdict.outputs[output].reason).filter(([name, value]) => name in verdict.values || !value || !earlier.length);
  return [inWords(Object.fromEntries(own), layout, MOST_DENIALS), ...earlier].filter(Boolean).join("; ") || "the logic allows nothing else";
}

/** @param {Layout} layout @param {Verdict} verdict */
export function outcomeCards(layout, verdict) {
  const outputs = Object.entries(verdict.outputs);
  const reasons = outputs.map(([name]) => reasonInWords(layout, verdict, name));
  return outputs.map(([name, { value, confidence, cause }], place) =>
    h("div", { key: name, class: "outcome", ...toneOf(value, layout.flagged[name]) },
      h("span", {}, h("code", {}, name), h("strong", {}, shown(value))),
      h("span", { class: "quiet" }, confidence != null && `${percent(confidence)} sure`),
      h("p", {}, cause ? withCode(cause) : reasons[place] === reasons[place - 1] ? "for the same reason" : `because ${reasons[place]}`)));
}

/**
 * Returns the sentences that carry each clause of the reason, or the button that asks for them.
 * @param {OpenPolicy} policy @param {Layout} layout @param {Verdict} verdict
 * @param {{ message: Tried, text?: string }} trial Without a `text`, it is the saved policy's.
 */
export function evidencePanel({ url, evidence }, layout, verdict, trial) {
  const decisive = deciding(verdict);
  const clauses = layout.clauses.filter(({ name }) => decisive.has(name) && verdict.values[name] === true);
  const question = JSON.stringify([layout.basis, trial.message]);
  const found = evidence.get(question);
  const find = () => attempt("find the evidence", async () => {
    evidence.set(question, null);
    try {
      const again = await call(`${url}/try`, { json: { ...trial, evidence: true } });
      evidence.set(question, Object.assign(Object.create(null), ...Object.values(again.evidence)));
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

/** The name of an item or an exception mostly repeats its words. @param {Clause} clause */
export const clauseTitle = ({ name, id, words, kind }) => h("span", { class: "words", title: name, "data-kind": kind },
  kind === "exception" && h("em", {}, "Exception: "), words, " ", id === name && kind === "statement" && h("code", {}, name));

/** @param {Layout} layout @param {Verdict | null} verdict @param {(clause: Clause) => Child} extra Ends each row. */
export function clauseList(layout, verdict, extra = () => null) {
  const decisive = deciding(verdict);
  // In a long list, the few clauses that hold would be out of sight.
  const rank = (/** @type {Clause} */ { name }) => (verdict?.values[name] ? 2 : 0) + Number(decisive.has(name));
  const clauses = layout.clauses.length > MOST_IN_THE_POLICYS_ORDER ? layout.clauses.toSorted((a, b) => rank(b) - rank(a)) : layout.clauses;
  return h("ul", { class: "clauses" }, clauses.map((clause) => {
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
