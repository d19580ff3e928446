// The table of messages. Only the user moves the selection, and while there is one no row moves,
// so neither a verdict that arrives nor another tab can put a different message under a key.

import { h, reveal } from "./dom.js";
import { labelsOf } from "./labels.js";
import { bound, button, figure, menu, percent, pill, shown } from "./parts.js";
import { call } from "./server.js";
import { keepCurrent, state } from "./state.js";
import { statement } from "./verdicts.js";

const ROWS_A_PAGE = 50;

/** @type {Filters} */
const NO_FILTERS = { words: "", only: "", order: "instructive", verdict: null, label: null, clause: null, blamed: null };

/** @param {Table} table */
export const selectedRow = ({ selected, loaded }) => (selected === null ? undefined : loaded?.rows.get(selected));

/** Returns the selected row's place among those that match, or -1. @param {Table} table */
const placeOf = ({ found, selected }) => (selected === null ? -1 : found?.ids.indexOf(selected) ?? -1);

/** Returns the place of the first row on the page. @param {Table} table */
const pageStart = (table) => Math.max(0, placeOf(table) - (placeOf(table) % ROWS_A_PAGE));

/** @param {Table} table */
const isSearching = ({ found, request }) => found?.request !== request;

/** @param {Table} table @param {number} id */
export function select(table, id) {
  Object.assign(table, { selected: id, selectsFirst: "never" });
  reveal("#rows [aria-selected=true]");
}

/** @param {Table} table @param {number} rows */
export function step(table, rows) {
  const ids = table.found?.ids ?? [];
  if (ids.length && !isSearching(table)) select(table, ids[Math.max(0, Math.min(placeOf(table) + rows, ids.length - 1))]);
}

/** @param {Table} table @param {Partial<Filters>} changes */
function filter(table, changes) {
  Object.assign(table, { filters: { ...table.filters, ...changes }, request: table.request + 1, selected: null, selectsFirst: "now" });
}

/** Go to the rows behind a figure. @param {OpenPolicy} policy @param {Partial<Filters>} filters */
export function showOnly({ table }, filters) {
  if (table) filter(table, { ...NO_FILTERS, ...filters });
  location.hash = "#label";
}

// Another file gets a new table, so no filter, selection or undoing outlives its file.
keepCurrent({
  task: "show the file",
  subject: ({ status }) => status.messages?.source,
  async load(policy) {
    const { table, isOpeningFile, status: { messages } } = policy;
    if (!messages || messages.source === table?.source) return;
    const isOwn = !table || isOpeningFile;
    policy.scores = null;
    policy.table = {
      source: messages.source, filters: NO_FILTERS, request: 0, found: null, loaded: null,
      selected: null, selectsFirst: isOwn ? "once judged" : "never", undoable: [],
    };
    if (isOwn) state.notices.delete("other file");
    else state.notices.set("other file", { words: `The file ${messages.name} was opened elsewhere, so this tab now shows it. Your labels are kept.` });
  },
});

/** Returns the table if it is that of the file that the server has open. @param {OpenPolicy} policy */
const liveTable = ({ table, status }) => (table?.source === status.messages?.source ? table : null);

keepCurrent({
  task: "find the rows",
  subject(policy) {
    const table = liveTable(policy);
    return table?.selected === null && [table.source, table.request];
  },
  version: ({ status }) => status.messages?.revision,
  delay: 100,
  async load(policy, signal) {
    const table = liveTable(policy);
    if (!table) return;
    const { source, ids, revision, is_judged: isJudged } = await call(`${policy.url}/search`, { json: table.filters, signal });
    if (source !== table.source) return;
    table.found = { ids, revision, request: table.request };
    if (table.selectsFirst === "now" || (table.selectsFirst === "once judged" && isJudged)) table.selected = ids[0] ?? null;
    if (table.selectsFirst === "now") table.selectsFirst = "never";
  },
});

/** The next page comes too, so that labelling never waits at the end of one. @param {Table} table */
const idsToLoad = (table) => [...new Set([
  ...table.found?.ids.slice(pageStart(table), pageStart(table) + 2 * ROWS_A_PAGE) ?? [],
  ...table.selected === null ? [] : [table.selected],
])];

keepCurrent({
  task: "show the rows",
  // A reply that set out before a label was saved would take that label off the page.
  subject: (policy) => liveTable(policy)?.found && [policy.table?.source, policy.labelsSaved],
  version: ({ status, table }) => [status.messages?.revision, table && idsToLoad(table)],
  async load(policy, signal) {
    const table = liveTable(policy);
    if (!table) return;
    /** @type {{ source: string, layout: Layout, rows: Row[] }} */
    const { source, layout, rows } = await call(`${policy.url}/rows`, { json: { ids: idsToLoad(table) }, signal });
    if (source === table.source) table.loaded = { layout, rows: new Map(rows.map((row) => [row.id, row])) };
  },
});

/** @param {Table} table */
export function filterBar(table) {
  const [{ filters }, layout] = [table, table.loaded?.layout];
  const field = (/** @type {"words" | "only" | "order"} */ name, /** @type {string} */ label) =>
    ({ "aria-label": label, ...bound(filters[name], (value) => filter(table, { [name]: value })) });

  /** @param {"verdict" | "label" | "clause"} name @param {string} label @param {[Having, string][]} options */
  function having(name, label, options) {
    const words = new Map([["null", `Any ${name}`], ...options.map(([each, text]) => /** @type {const} */ ([JSON.stringify(each), text]))]);
    const chosen = JSON.stringify(filters[name]);
    if (!words.has(chosen)) words.set(chosen, `${filters[name]?.[0]} (no longer in the policy)`);
    return menu({ "aria-label": label, ...bound(chosen, (value) => filter(table, { [name]: JSON.parse(value) })) }, [...words]);
  }

  const outputs = Object.entries(layout?.outputs ?? {});
  /** @type {(verb: string, more: null[]) => [Having, string][]} */
  const values = (verb, more) => outputs.flatMap(([name, options]) => [...options, ...more].map((value) =>
    /** @type {[Having, string]} */ ([[name, value], `${verb} ${outputs.length > 1 ? `${name}: ` : ""}${shown(value)}`])));
  const clauses = (layout?.clauses ?? []).filter((clause) => clause.can_be_corrected).flatMap((clause) =>
    [true, false].map((value) => /** @type {[Having, string]} */ ([[clause.id, value], `${value ? "True" : "False"}: ${statement(clause)}`])));
  const blamed = layout?.clauses.find(({ id }) => id === filters.blamed);
  return h("div", { id: "filters", class: "tools", role: "search" },
    h("input", { type: "search", placeholder: "Search", ...field("words", "Search") }),
    menu(field("only", "Rows"), [
      ["", "All rows"], ["unlabelled", "Unlabelled"], ["labelled", "Labelled"], ["wrong", "Label disagrees"], ["doubtful", "Under 80% sure"],
    ]),
    having("verdict", "Verdict", values("Judged", [null])),
    having("label", "Label", values("Labelled", [])),
    having("clause", "Clause", clauses),
    menu(field("order", "Order"), [["instructive", "Least sure first"], ["file", "In file order"]]),
    filters.blamed && button(`Wrong because of “${blamed?.words || filters.blamed}” ✕`, () => filter(table, { blamed: null }),
      { class: "chip", title: "Remove this filter" }));
}

/** @param {OpenPolicy} policy @param {Table} table */
export function rowTable(policy, table) {
  if (!table.found?.ids.length || !table.loaded) return null;
  const { rows, layout } = table.loaded;
  const ids = table.found.ids.slice(pageStart(table), pageStart(table) + ROWS_A_PAGE);
  return h("table", { id: "rows", class: "rows result", "aria-busy": String(isSearching(table) || !ids.every((id) => rows.has(id))) },
    h("thead", {}, h("tr", {},
      h("th", { class: "number" }, "#"),
      layout.texts.map((name) => h("th", { class: "text" }, layout.texts.length > 1 ? name : "Message")),
      Object.keys(layout.outputs).map((name) => [h("th", {}, name), h("th", { class: "atom" }, "Sure"), h("th", { class: "label" }, "Label")]))),
    h("tbody", {}, ids.flatMap((id) => rows.get(id) ?? []).map((row) => tableRow(policy, table, layout, row))));
}

/** @param {OpenPolicy} policy @param {Table} table @param {Layout} layout @param {Row} row */
function tableRow(policy, table, { texts, outputs, flagged }, row) {
  const own = labelsOf(policy, row);
  const cells = (/** @type {string} */ name) => {
    const [outcome, label] = [row.verdict?.outputs[name], own.get(name) ?? row.given[name]];
    const isWrong = outcome && label != null && label !== outcome.value;
    return [
      h("td", { "data-output": name }, outcome ? pill(outcome.value, flagged[name]) : h("span", { class: "quiet" }, "…")),
      h("td", { class: "atom quiet" }, outcome?.confidence != null && percent(outcome.confidence)),
      h("td", { class: isWrong ? "label wrong" : "label" }, label != null && [outcome && (isWrong ? "✗ " : "✓ "), shown(label)]),
    ];
  };
  return h("tr", { key: row.id, "aria-selected": String(row.id === table.selected), onclick: () => isSearching(table) || select(table, row.id) },
    h("td", { class: "number" }, figure(row.id)),
    texts.map((name) => h("td", { class: "text", dir: "auto" },
      h("span", { class: "excerpt" }, row.message[name]), row.copies > 1 && h("small", { class: "quiet", title: "Times in the file" }, ` ×${figure(row.copies)}`))),
    Object.keys(outputs).map(cells));
}

/** @param {OpenPolicy} policy @param {Table} table */
export function pager({ status }, table) {
  const [size, first] = [table.found?.ids.length ?? 0, pageStart(table)];
  const last = Math.min(first + ROWS_A_PAGE, size);
  const range = isSearching(table) ? "Searching…" : size ? `${figure(first + 1)}–${figure(last)} of ${figure(size)}` : "No row matches.";
  const turn = (/** @type {number} */ place) => () => step(table, place - placeOf(table));
  return h("footer", {},
    h("span", { id: "range", role: "status" }, range),
    table.selected !== null && table.found?.revision !== status.messages?.revision
      && button("Sort again", () => filter(table, {}), { title: "Verdicts or labels have changed since these rows were chosen" }),
    button("Previous", turn(first - ROWS_A_PAGE), { class: "end", disabled: first === 0 }),
    button("Next", turn(last), { disabled: last === size }));
}
