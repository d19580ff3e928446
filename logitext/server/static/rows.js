// The table of messages. It holds the numbers of all the rows that match, and the contents of one page.

import { byId, element, figure, fill, latest } from "./dom.js";
import { file } from "./messages.js";
import { reporting } from "./notices.js";
import { on, policy, tell } from "./policy.js";
import { call } from "./server.js";
import { inWords, percent, pill, shown } from "./values.js";

const ROWS_A_PAGE = 50;
const [table, filters] = ["rows", "filters"].map(byId);

let ids = [];
let place = 0;
let page = new Map();
/** Once a person works through the rows, new verdicts and labels no longer move any. */
let isHeld = false;
/** Filters that have no menu: those of a cell of the confusion matrix, or of a clause to blame. */
let extra = null;
let mustSearch = true;
let searchedAt = null;
let source = null;

/** The selected row, if it has come. A `select` event follows any change of it. */
export const selected = () => page.get(ids[place]);

export const labelOf = (row, name) => row.own[name] ?? row.given[name];

export function showOnly(search, words) {
  filters.reset();
  extra = { search, words };
  location.hash = "#label";
  addEventListener("hashchange", () => byId("messages").scrollIntoView(), { once: true });
  searchAnew();
}

export function select(wanted) {
  isHeld = true;
  place = Math.max(0, Math.min(wanted, ids.length - 1));
  if (!selected()) load(0);
  draw();
  if (matchMedia("(min-width: 1001px)").matches) table.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
}

export const step = (rows) => select(place + rows);

export const selectId = (id) => ids.includes(id) && select(ids.indexOf(id));

/** Labels that are on their way to the server, by row. They outrank what it sends meanwhile. */
export const unsaved = new Map();

export const ownLabels = (row) => unsaved.get(row.id) ?? (page.get(row.id) ?? row).own;

export function setLabels(id, own) {
  if (page.has(id)) page.get(id).own = own;
}

function searchAnew(delay = 0) {
  [isHeld, mustSearch, place] = [false, true, 0];
  fill(byId("extra"), extra && element("button", { type: "button", title: "Remove this filter", click() {
    extra = null;
    searchAnew();
  } }, extra.words, " ✕"));
  load(delay);
}

function search() {
  const { words, only, order, verdict, clause } = Object.fromEntries(new FormData(filters));
  return { words, only, order, verdict: JSON.parse(verdict), clause: JSON.parse(clause), ...extra?.search };
}

let isLoading = false;
let isBehind = false;

const load = latest(0, reporting(async (signal) => {
  if (!file?.size) {
    [ids, page] = [[], new Map()];
    return draw();
  }
  [isLoading, isBehind] = [true, false];
  try {
    const { revision } = file;
    let [found, at] = [ids, place];
    if (mustSearch || !isHeld) [found, at] = [await call(`${policy.url}/search`, { json: search(), signal }), 0];
    const first = at - (at % ROWS_A_PAGE);
    const rows = await call(`${policy.url}/rows`, { json: { ids: found.slice(first, first + ROWS_A_PAGE) }, signal });
    if (found !== ids && isHeld && !mustSearch) return load(0); // Someone has begun on the rows in sight.
    if (found !== ids) [ids, place, mustSearch, searchedAt] = [found, 0, false, revision];
    page = new Map(rows.map((row) => [row.id, { ...row, own: unsaved.get(row.id) ?? row.own }]));
    draw();
  } finally {
    if (!signal.aborted) isLoading = false;
  }
  if (isBehind) load(500);
}));

function draw() {
  const first = place - (place % ROWS_A_PAGE);
  const last = Math.min(first + ROWS_A_PAGE, ids.length);
  const rows = ids.slice(first, last).map((id) => page.get(id)).filter(Boolean);
  table.hidden = !ids.length;
  fill(table.tBodies[0], rows.map(rowElement));
  byId("range").textContent = ids.length ? `${figure(first + 1)}–${figure(last)} of ${figure(ids.length)}` : "No row matches.";
  byId("again").hidden = !isHeld || searchedAt === file?.revision;
  byId("previous").disabled = first === 0;
  byId("next").disabled = last === ids.length;
  tell("select");
}

function rowElement(row) {
  const { texts, outputs, flagged } = file.layout;
  const cells = (name) => {
    const [outcome, label] = [row.verdict?.outputs[name], labelOf(row, name)];
    const isWrong = outcome && label != null && label !== outcome.value;
    return [
      element("td", {}, outcome ? pill(outcome.value, flagged[name]) : element("span", { class: "quiet" }, "…")),
      element("td", { class: "atom quiet" }, outcome?.confidence != null && percent(outcome.confidence)),
      element("td", { class: isWrong ? "label wrong" : "label" }, label != null && [outcome && (isWrong ? "✗ " : "✓ "), shown(label)]),
    ];
  };
  const click = () => {
    selectId(row.id);
    byId("labelling").scrollIntoView({ block: "nearest" });
  };
  return element("tr", { "aria-selected": String(row === selected()), click },
    element("td", { class: "number" }, figure(row.id + 1)),
    texts.map((name) => element("td", { class: "text", dir: "auto" }, row.message[name])),
    Object.keys(outputs).map(cells));
}

function showLayout({ texts, outputs }) {
  const head = (words, kind) => element("th", { class: kind }, words);
  fill(table.tHead, element("tr", {}, head("#", "number"),
    texts.map((name) => head(texts.length > 1 ? name : "Message", "text")),
    Object.keys(outputs).map((name) => [head(name), head("Sure", "atom"), head("Label", "label")])));
  const clauses = file.labelable.filter((name) => !Object.hasOwn(outputs, name));
  setOptions(filters.verdict, Object.entries(outputs).flatMap(([name, values]) => [...values, null].map((value) => [name, value])));
  setOptions(filters.clause, clauses.flatMap((name) => [[name, true], [name, false]]));
}

function setOptions(menu, pairs) {
  const before = menu.value;
  fill(menu, menu.options[0], pairs.map(([name, value]) =>
    element("option", { value: JSON.stringify([name, value]) }, inWords({ [name]: value ?? "unknown" }))));
  menu.value = before;
  menu.selectedIndex = Math.max(0, menu.selectedIndex);
}

on("open", () => {
  filters.reset();
  extra = null;
});
on("file", () => {
  // Another version of the policy, or a tuning that ends, must not move a row from under the next key.
  const staysHeld = isHeld && file && file.source === source;
  [page, isLoading, source, searchedAt] = [new Map(), false, file?.source, null];
  if (file) showLayout(file.layout);
  if (staysHeld) return;
  ids = [];
  searchAnew();
});
on("rows", () => (isLoading ? (isBehind = true) : load(0)));
filters.addEventListener("input", ({ target }) => searchAnew(target.name === "words" ? 200 : 0));
// A menu that was chosen from by mouse hands the keys back to labelling.
let isByMouse = false;
for (const kind of ["pointerdown", "keydown"]) filters.addEventListener(kind, () => (isByMouse = kind === "pointerdown"));
filters.addEventListener("change", ({ target }) => isByMouse && target.blur());
filters.addEventListener("submit", (event) => event.preventDefault());
byId("again").addEventListener("click", () => searchAnew());
byId("previous").addEventListener("click", () => step(-ROWS_A_PAGE - (place % ROWS_A_PAGE)));
byId("next").addEventListener("click", () => step(ROWS_A_PAGE - (place % ROWS_A_PAGE)));
