// A test suite: it streams into the table as it is written, and can then be downloaded.

import { byId, counted, element, withCode } from "./dom.js";
import { jsonLines, request } from "./server.js";
import { mark, pill } from "./values.js";

const MOST_ROWS = 1000;
const MOST_GAPS = 30;
const MOST_REPLAYED = 200;
const table = byId("cases");

let current = null;

export const isRunning = () => Boolean(current?.isRunning);

/** The first cases, as messages to judge: their texts and inputs, and not their clauses' values. */
export const messages = () =>
  (current?.cases ?? []).slice(0, MOST_REPLAYED).map(({ texts, values }) => ({
    ...Object.fromEntries(Object.keys(current.layout.inputs).map((name) => [name, values[name]])),
    ...texts,
  }));

export async function generate({ url, name, text, layout, onPick }) {
  clear();
  const suite = (current = { name, text, layout, cases: [], isRunning: true, leaving: new AbortController() });
  byId("generate").textContent = "Stop";
  byId("coverage").textContent = "Starting…";
  const json = { text, criterion: byId("criterion").value, style: byId("style").value };
  try {
    const response = await request(`${url}/suites`, { json, signal: suite.leaving.signal });
    table.tHead.replaceChildren(headRow(layout));
    for await (const event of jsonLines(response)) {
      suite.id ??= event.id;
      if (event.cases) showProgress(event, layout, onPick);
      if (event.done) showEnding(event);
    }
  } catch (error) {
    if (suite === current) showEnding({ error: error.message });
  } finally {
    suite.isRunning = false;
    if (suite === current) byId("generate").textContent = "Generate";
  }
}

export function compareWith(text) {
  byId("outdated").hidden = !current || current.text === text;
}

export async function stop() {
  if (current.id) await request(`workbench/suites/${current.id}/stop`, { method: "POST" });
}

export function clear() {
  current?.leaving.abort();
  current = null;
  for (const part of [table.tBodies[0], byId("gaps"), byId("coverage")]) part.replaceChildren();
  table.hidden = byId("progress").hidden = byId("download").disabled = true;
  byId("outdated").hidden = true;
  byId("no-suite").hidden = false;
  byId("generate").textContent = "Generate";
}

export async function download(format) {
  const response = await request(`workbench/suites/${current.id}/${format}`);
  const href = URL.createObjectURL(await response.blob());
  element("a", { href, download: `${current.name}-suite.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const atomsOf = (layout) => [...Object.keys(layout.inputs), ...Object.keys(layout.clauses)];

function headRow(layout) {
  return element("tr", {},
    element("th", {}, "#"),
    layout.texts.map((name) => element("th", { class: "text" }, layout.texts.length > 1 ? name : "message")),
    [...layout.outputs, ...atomsOf(layout)].map((name) => element("th", { title: layout.clauses[name] }, name)));
}

function caseRow({ case: number, texts, values, outputs }, layout, onPick) {
  const pick = { title: "Try this message", click: () => onPick({ ...values, ...texts }) };
  return element("tr", {},
    element("td", {}, String(number)),
    layout.texts.map((name) => element("td", { class: "text" }, element("button", pick, texts[name]))),
    layout.outputs.map((name) => element("td", {}, pill(outputs[name], layout.flagged[name]))),
    atomsOf(layout).map((name) => element("td", {}, mark(values[name]))));
}

function showProgress({ cases, covered, possible, written }, layout, onPick) {
  const body = table.tBodies[0];
  current.cases = current.cases.concat(cases);
  body.append(...cases.slice(0, MOST_ROWS - body.rows.length).map((each) => caseRow(each, layout, onPick)));
  table.hidden = byId("download").disabled = !body.rows.length;
  byId("no-suite").hidden = true;
  Object.assign(byId("progress"), { hidden: false, max: possible, value: covered });
  byId("coverage").textContent = `${covered.toLocaleString("en")} of ${counted(possible, "target")} covered`
    + (written ? ` · ${counted(written, "text")} written` : "");
}

function showEnding({ error, report }) {
  byId("no-suite").hidden = true;
  if (byId("progress").hidden) byId("coverage").textContent = "";
  const say = (words) => words && element("p", {}, withCode(words));
  const list = (items) => element("ul", {}, items.slice(0, MOST_GAPS).map((item) => element("li", {}, item)));
  const parts = [error && element("p", { class: "notice" }, withCode(error))];
  if (report) {
    const missed = report.targets.filter(({ fate }) => fate !== "covered" && fate !== "impossible");
    parts.push(
      say(report.cases.length > MOST_ROWS && `A download has all ${counted(report.cases.length, "case")}.`),
      say(!report.complete && report.stopped && `Stopped because ${report.stopped}. Generate goes on from here.`));
    if (report.suspicions.length) {
      parts.push(
        say("The writer never broke these rules. If one always holds, add it to the policy:"),
        list(report.suspicions.map(({ constraint }) => element("code", {}, constraint))));
    }
    if (missed.length) {
      parts.push(
        say(`${counted(missed.length, "target")} without a message:`),
        list(missed.map(({ label, fate, cause }) => `${label}: ${fate}${cause ? ` (${cause})` : ""}`)));
    }
  }
  byId("gaps").replaceChildren(...parts.filter(Boolean));
}
