// Label the selected row, by key or by click.

import { h } from "./dom.js";
import { labelsOf, queueLabel, sendLabels, setUnsaved } from "./labels.js";
import { changeInVerdicts } from "./messages.js";
import { aside, button, card, counted, shown, toneOf, withCode } from "./parts.js";
import { command } from "./server.js";
import { ask, attempt, state } from "./state.js";
import { select, selectedRow, step } from "./table.js";
import { clauseList, evidencePanel, outcomeCards, statement } from "./verdicts.js";

/** @typedef {{ policy: OpenPolicy, table: Table, layout: Layout, row: Row }} Selection */

const KEYS = [["Enter", "agree"], ["↑↓", "move"], ["C", "clause"], ["Bksp", "clear"], ["Z", "undo"]];

/** @param {OpenPolicy} policy @returns {Selection | undefined} */
function selectionOf(policy) {
  const { table } = policy;
  const row = table && selectedRow(table);
  return row && table.loaded ? { policy, table, layout: table.loaded.layout, row } : undefined;
}

/** Returns each output with each of its values, in the order of the number keys. @param {Layout} layout */
const choicesOf = ({ outputs }) => Object.entries(outputs).flatMap(([name, values]) => values.map((value) => ({ name, value })));

/** @param {OpenPolicy} policy @param {Row} row @param {string} file @param {LabelChanges} labels */
const send = ({ name, id }, { key, message }, file, labels) => queueLabel({ policy: { name, id }, file, key, message, labels });

/** @param {Selection} selection @param {LabelChanges} labels */
function label({ policy, table, row }, labels) {
  const [own, file] = [labelsOf(policy, row), policy.status.label_file];
  table.undoable.push({ row, file, labels: Object.fromEntries(Object.keys(labels).map((name) => [name, own.get(name) ?? null])) });
  send(policy, row, file, labels);
}

/** Go on to the next row once every output has a label. @param {Selection} selection @param {LabelChanges} labels */
function labelOutputs(selection, labels) {
  const { policy, table, layout, row } = selection;
  label(selection, labels);
  const own = labelsOf(policy, row);
  if (Object.keys(layout.outputs).every((name) => own.has(name)) && table.found?.ids.includes(row.id)) step(table, 1);
}

/** @param {Selection} selection */
function agree(selection) {
  const values = Object.entries(selection.row.verdict?.outputs ?? {}).map(([name, { value }]) => [name, value]);
  if (values.length && values.every(([, value]) => value !== null)) labelOutputs(selection, Object.fromEntries(values));
}

/** @param {Selection} selection */
function clear(selection) {
  const names = [...labelsOf(selection.policy, selection.row).keys()];
  if (names.length) label(selection, Object.fromEntries(names.map((name) => [name, null])));
}

/** The row is selected even if a filter hides it, to show what was undone. @param {OpenPolicy} policy @param {Table} table */
function undo(policy, table) {
  const last = table.found?.request === table.request && table.undoable.pop();
  if (!last) return;
  send(policy, last.row, last.file, last.labels);
  select(table, last.row.id);
}

/** Labels that the old file refused go to the new one. @param {OpenPolicy} policy */
export const chooseLabelFile = (policy) => attempt("use that file for labels", async () => {
  const { button: pressed, fields } = await ask("Where should your labels go?", [
    aside("They are saved beside the policy as you make them, for `logitext test` and `logitext tune` too. "
      + "Name a `.csv` or `.jsonl` file: a new one, or one from an earlier day."),
    h("input", { name: "name", "aria-label": "File name", required: true, value: policy.status.label_file }),
  ], ["Use this file", "Cancel"]);
  if (pressed !== "Use this file") return;
  const file = fields.name.trim();
  await command(`${policy.url}/label-file`, { method: "PUT", json: { name: file } });
  if (policy.table) policy.table.undoable = policy.table.undoable.filter((each) => each.file === file);
  setUnsaved(state.unsaved.map((each) => (each.refusal && each.policy.id === policy.id ? { ...each, file } : each)));
  await sendLabels();
});

/** @param {OpenPolicy} policy */
export function labellingPanel(policy) {
  const [{ table }, selection] = [policy, selectionOf(policy)];
  const tools = table && [
    h("span", { class: "quiet" }, selection && `Row ${selection.row.id}`),
    button("Undo", () => undo(policy, table), { class: "end", disabled: !table.undoable.length }),
  ];
  return card({ id: "labelling" }, "Label", tools,
    selection ? selectedMessage(selection) : h("p", { class: "empty" }, "Choose a row, or press ↓, to see its verdict and label it."),
    table && h("footer", { id: "keys" },
      KEYS.map(([key, words]) => h("span", {}, h("kbd", {}, key), words)),
      button(whereLabelsAre(policy), () => chooseLabelFile(policy), { id: "label-file", class: "link", title: "Choose another file" })));
}

/** @param {OpenPolicy} policy */
function whereLabelsAre({ id, status }) {
  const waiting = state.unsaved.filter((each) => each.policy.id === id).length;
  if (waiting) return `${counted(waiting, "label")} not saved yet`;
  return `Labels ${status.has_label_file ? "are" : "will be"} saved in ${status.label_file}`;
}

/** @param {Selection} selection */
function selectedMessage(selection) {
  const { policy, layout, row } = selection;
  const [own, isAlone, isOutdated] = [labelsOf(policy, row), Object.keys(row.message).length === 1, Boolean(changeInVerdicts(policy))];
  const choices = choicesOf(layout).map(({ name, value }, place) => ({
    name,
    view: button([place < 9 && h("kbd", {}, String(place + 1)), shown(value)], () => labelOutputs(selection, { [name]: value }),
      { ...toneOf(value, layout.flagged[name]), "aria-pressed": String((own.get(name) ?? row.given[name]) === value) }),
  }));
  return h("div", { id: "row" },
    h("div", { key: `text ${row.id}`, class: "message" }, Object.entries(row.message).map(([name, text]) =>
      h("blockquote", { dir: "auto" }, !isAlone && h("code", { class: "quiet" }, `${name}: `), text))),
    Object.keys(layout.outputs).map((output) => h("div", { key: output, class: "choices", role: "group", "aria-label": output },
      h("span", { class: "quiet" }, withCode(`\`${output}\` should be`)),
      choices.filter(({ name }) => name === output).map(({ view }) => view))),
    h("div", { key: `verdict ${row.id}`, class: "scroller padded", "data-outdated": isOutdated },
      row.verdict ? outcomeCards(layout, row.verdict) : aside("This row has not been judged yet."),
      row.verdict && !isOutdated && evidencePanel(policy, layout, row.verdict, { message: row.message }),
      clauseList(layout, row.verdict, (clause) => clause.can_be_corrected && correction(selection, clause, own.get(clause.id)))));
}

/** A press says that the judge is wrong about a clause, and the next takes that back. @param {Selection} selection @param {Clause} clause @param {Value | undefined} own */
function correction(selection, clause, own) {
  const opposite = !selection.row.verdict?.values[clause.name];
  return button(own === undefined ? `Mark ${opposite}` : `✓ ${own}`, () => label(selection, { [clause.id]: own === undefined ? opposite : null }),
    { class: "correction", "aria-label": `Correct: ${statement(clause)}`, "aria-pressed": String(own !== undefined) });
}

function focusNextClause() {
  const buttons = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("#row .correction")]);
  buttons[(buttons.findIndex((each) => each === document.activeElement) + 1) % buttons.length]?.focus();
}

/** The control that the pointer last pressed. It has the focus, but the keys are meant for labelling. @type {Element | null} */
let clicked = null;

addEventListener("pointerdown", ({ target }) => (clicked = target instanceof Element ? target.closest("button, a, select") : null));
addEventListener("change", ({ target }) => target === clicked && target instanceof HTMLSelectElement && target.closest("#filters") && target.blur());

/** @param {OpenPolicy} policy @param {KeyboardEvent} event */
export function labelByKey(policy, event) {
  const [{ table }, selection, { target }, key] = [policy, selectionOf(policy), event, event.key.toLowerCase()];
  if (key === "tab") clicked = null;
  if (!table || !(target instanceof Element) || target.closest("input, textarea, select")) return;
  if (event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z")) return;
  // Enter presses a button that was reached by keyboard, but it never takes a correction back.
  if (key === "enter" && target !== clicked && target.matches("button:not(.correction[aria-pressed=true]), a:not([aria-current])")) return;
  const rows = { arrowdown: 1, j: 1, arrowup: -1, k: -1 }[key];
  const choice = selection && /^[1-9]$/.test(key) && choicesOf(selection.layout)[Number(key) - 1];
  const act = rows ? () => step(table, rows)
    : key === "z" ? () => undo(policy, table)
    : choice ? () => labelOutputs(selection, { [choice.name]: choice.value })
    : selection && { enter: () => agree(selection), backspace: () => clear(selection), c: focusNextClause }[key];
  if (act || key === "enter") event.preventDefault();
  if (rows || !event.repeat) act?.(); // A held key must not label a run of rows.
}
