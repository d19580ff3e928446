// Test suites. Each has an id, so a tab shows and downloads the one that it chose, and none replaces another.

import { basisLine, changeInDraft } from "./basis.js";
import { cached, download, h } from "./dom.js";
import { aside, bound, button, card, counted, figure, menu, pill, timeOfDay, withCode } from "./parts.js";
import { call, command, request } from "./server.js";
import { attempt, keep, keepCurrent } from "./state.js";
import { tryMessage } from "./trial.js";
import { inWords, statement } from "./verdicts.js";

/** @import { Child } from "./dom.js" */

const MOST_GAPS = 30;
/** @type {Record<string, string>} */
const CRITERIA = { mcdc: "Each clause decides", regions: "Each way to a verdict", pairwise: "Each pair of clauses", all: "Every combination" };
const FORMATS = { csv: "CSV", xlsx: "Excel", jsonl: "JSON Lines", yaml: "promptfoo", html: "Web page" };
/** @type {Record<string, string>} */
const WHY_MISSING = {
  suspect: "The writer never managed this combination, so it may be impossible.",
  refused: "The writer refused to write it.",
  failed: "The writer tried, but the judge did not agree with any of its messages.",
  "not reached": "The run ended before it came to this.",
};

/** @param {OpenPolicy} policy @param {{ wish?: Wish, suiteId?: string }} choices */
function choose(policy, choices) {
  const { wish, suiteId } = Object.assign(policy, choices);
  keep(sessionStorage, `suite:${policy.id}`, { wish, suiteId });
}

/** Returns the suite to show. The last one stays until the one that was asked for has a case. @param {OpenPolicy} policy */
function wantedSuite({ status, suiteId, suite }) {
  const written = status.suites.filter(({ size }) => size > 0);
  return written.find(({ id }) => id === suiteId) ?? (suite ? written.find(({ id }) => id === suite.id) : written.at(-1));
}

keepCurrent({
  task: "show the suite",
  subject: (policy) => wantedSuite(policy)?.id,
  version: wantedSuite,
  async load(policy, signal) {
    const { id, running } = wantedSuite(policy) ?? {};
    const known = running && policy.suite && policy.suite.id === id ? policy.suite.cases : [];
    /** @type {Suite} */
    const suite = await call(`${policy.url}/suites/${id}?since=${known.length}`, { signal });
    policy.suite = { ...suite, cases: [...known, ...suite.cases] };
    if (!policy.suiteId) choose(policy, { suiteId: id });
  },
});

/** @param {OpenPolicy} policy */
export function suitePanel(policy) {
  const { suite, wish, preview, status: { suites, works } } = policy;
  const generate = () => attempt("generate a suite", async () => {
    const { id } = await command(`${policy.url}/suites`, { json: { text: policy.text, ...wish, style: wish.style.trim() } });
    choose(policy, { suiteId: id });
  });
  const field = (/** @type {keyof Wish} */ name) => bound(wish[name], (value) => choose(policy, { wish: { ...wish, [name]: value } }));
  const isOnServer = suites.some(({ id }) => id === suite?.id);
  const tools = h("span", { class: "tools end" },
    h("input", { id: "style", "aria-label": "Voice", placeholder: "Voice, such as in-game chat", ...field("style") }),
    menu({ id: "criterion", "aria-label": "Criterion", ...field("criterion") }, Object.entries(CRITERIA)),
    suite && isOnServer && downloadMenu(policy, suite),
    button("Generate", generate, { id: "generate", class: "primary", disabled: works.suite?.running || !preview?.layout }));
  if (!suite) {
    return card({ id: "suite" }, "Test suite", tools,
      h("p", { class: "empty" }, "Generate test messages that exercise the rules, each with the verdict that it should get."));
  }
  const { layout, covered, possible, report } = suite;
  const written = suites.filter(({ size }) => size > 0);
  return card({ id: "suite" }, "Test suite", tools,
    basisLine(policy, layout.basis, changeInDraft(layout.basis, policy), titleOf(suite), report?.confirmed_by && `confirmed by \`${report.confirmed_by}\``),
    h("div", { class: "scroller result" },
      h("div", { id: "findings", class: "padded" },
        h("p", { class: "headline" },
          h("progress", { "aria-label": "Coverage", max: possible, value: covered, class: covered < possible && "warning" }),
          h("span", { id: "coverage" }, `${figure(covered)} of ${counted(possible, "target")} covered`),
          written.some(({ id }) => id !== suite.id) && menu({ class: "end", "aria-label": "Suite", ...bound(suite.id, (suiteId) => choose(policy, { suiteId })) },
            written.map((each, place) => [each.id, `Suite ${place + 1}: ${titleOf(each)}`]))),
        !isOnServer && h("p", { class: "caution" }, "The server has restarted since this suite was written. To download it, generate it again from its stored messages."),
        report && h("div", { id: "gaps" }, gaps(policy, suite, report))),
      caseTable(policy, suite)));
}

/** @param {SuiteHeading} suite */
const titleOf = ({ criterion, style, began }) =>
  [CRITERIA[criterion].toLowerCase(), style && `voice “${style}”`, timeOfDay(began)].filter(Boolean).join(" · ");

/** @param {OpenPolicy} policy @param {Suite} suite */
function downloadMenu({ name, url }, { id }) {
  const save = (/** @type {string} */ format) => attempt("download the suite", async () => {
    const variants = document.querySelector("#variants:checked") !== null;
    document.getElementById("formats")?.hidePopover();
    download(`${name}-suite.${format}`, await (await request(`${url}/suites/${id}/${format}?variants=${variants}`)).blob());
  });
  return [
    h("button", { id: "download", popovertarget: "formats" }, "Download"),
    h("div", { id: "formats", class: "menu", popover: true },
      Object.entries(FORMATS).map(([format, words]) => button(words, () => save(format))),
      h("label", {}, h("input", { id: "variants", type: "checkbox" }), " With typos and disguises")),
  ];
}

const caseTable = cached((/** @type {OpenPolicy} */ policy, /** @type {Suite} */ { id, layout, cases }) => {
  const row = (/** @type {Case} */ { case: number, texts, values, outputs }) => h("tr", { key: number },
    h("td", { class: "number" }, String(number)),
    h("td", { class: "text" },
      button(Object.values(texts).join("\n"), () => tryMessage(policy, { ...values, ...texts }), { title: "Try this message", dir: "auto" }),
      h("small", { class: "quiet" }, inWords(Object.fromEntries(Object.entries(values).filter(([, value]) => value !== false)), layout) || "no clause is true")),
    Object.keys(layout.outputs).map((name) => h("td", {}, pill(outputs[name], layout.flagged[name]))));
  return h("table", { key: id, id: "cases", class: "rows" },
    h("thead", {}, h("tr", {},
      h("th", { class: "number" }, "#"),
      h("th", { class: "text" }, "Message, and what is true of it"),
      Object.keys(layout.outputs).map((name) => h("th", {}, name)))),
    h("tbody", {}, cases.map(row)));
});

/** Returns a report's phrase with each clause's words in place of its name. @param {string} phrase @param {Layout} layout */
const spelledOut = (phrase, { clauses }) => phrase.replace(/`?([\p{L}\p{N}_.]*[\p{L}\p{N}_])`?/gu, (whole, word) => {
  const clause = clauses.find(({ name, words }) => name === word && words);
  return clause ? `“${clause.words}”` : whole;
});

/** @param {SuiteReport["targets"][number]} target @param {Layout} layout */
function missingTarget({ label, fate, cause }, layout) {
  const [, name, output] = /^(.+) decides (\S+)$/.exec(label) ?? [];
  const clause = layout.clauses.find((each) => each.name === name);
  const gap = output ? `No two messages show that \`${output}\` changes with whether ${clause ? statement(clause) : name}.`
    : `No message has this combination: ${spelledOut(label, layout)}.`;
  return [withCode(gap), " ", h("span", { class: "quiet" }, WHY_MISSING[fate], cause && ` It said: ${cause}`)];
}

/** @param {OpenPolicy} policy @param {Suite} suite @param {SuiteReport} report */
function gaps(policy, { layout, cases, size, covered, possible }, { targets, score, disputed, suspicions, complete, stopped }) {
  const list = (/** @type {string} */ title, /** @type {Child[]} */ items) => items.length > 0 && h("details", { open: items.length <= 3 },
    h("summary", {}, title),
    h("ul", {}, items.slice(0, MOST_GAPS).map((item) => h("li", {}, item))));
  return [
    score && score.total > 0 && h("p", { id: "worth" },
      `It would catch ${figure(score.caught)} of ${counted(score.total, "small mistake")} in the logic, such as a dropped clause.`),
    size > cases.length && aside(`A download has all ${counted(size, "case")}.`),
    !complete && stopped && aside(`It is unfinished, as ${stopped}. Generate goes on from here.`),
    list(`${counted(possible - covered, "target")} without a message`,
      targets.filter(({ fate }) => fate !== "covered" && fate !== "impossible").map((target) => missingTarget(target, layout))),
    score && list(`${counted(score.missed.length, "mistake")} that it would miss`, score.missed.map((each) => withCode(spelledOut(each, layout)))),
    list(`${counted(disputed.length, "message")} left out, as two judges disagree`, disputed.map(({ texts, outputs, instead }) => [
      button(Object.values(texts).join(" / "), () => tryMessage(policy, texts), { class: "link", title: "Try this message" }),
      aside(`By the first judge's answers, ${inWords(outputs, layout)}. A second judge disagrees: ${inWords(instead, layout)}.`),
    ])),
    list("The writer never broke these rules. If one always holds, add it to the policy.", suspicions.map(({ constraint, texts, changes }) => [
      h("code", {}, constraint),
      aside(`It held in ${counted(texts, "message")}. Adding it could change ${changes.join(", ") || "no verdict"}.`),
    ])),
  ];
}
