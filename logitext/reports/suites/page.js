"use strict";

const suite = JSON.parse(document.getElementById("data").textContent);
// A case has no value for a leaf that the two judges read differently.
const atoms = [...new Set(suite.cases.flatMap((each) => Object.keys(each.values)))];
const outputs = Object.keys(suite.options);
const caseByNumber = new Map(suite.cases.map((each) => [each.case, each]));

const MEANINGS = {
  covered: "met by the messages below",
  suspect: "needing values that the writer never combined",
  refused: "declined by the writer",
  failed: "tried without success",
  "not reached": "left when the search stopped",
  impossible: "ruled out by the policy's logic",
};

const find = (selector) => document.querySelector(selector);
const number = (count) => BigInt(count).toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${Number(count) === 1 ? "" : "s"}`;
const inWords = (name, value) =>
  value === true ? name : value === false ? `not ${name}` : `${name}=${value}`;
const allInWords = (values) => Object.entries(values).map((entry) => inWords(...entry)).join(", ");

/** Children that are strings become text nodes, so nothing in a message is ever markup. */
function make(spec, properties = {}, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  element.append(...children);
  return element;
}

function toned(element, tone) {
  element.dataset.tone = tone;
  return element;
}

const chip = (words, tone) => toned(make("span.chip", {}, words), tone);

function verdict(name, value, words = String(value)) {
  return chip(words, value === true ? 0 : suite.options[name].indexOf(value));
}

/** Keeps one page of a list in the document, however long the list is. */
function pager(section, holder, size, render) {
  const nav = find(`${section} nav`);
  return function show(items, place = 0) {
    const first = place - (place % size);
    const last = Math.min(first + size, items.length);
    const list = find(`${section} ${holder}`);
    const turn = (words, to) => {
      const onclick = () => {
        show(items, to);
        find(section).scrollIntoView();
      };
      return make("button", { disabled: to < 0 || to >= items.length, onclick }, words);
    };
    list.replaceChildren(...items.slice(first, last).map(render));
    list.parentElement.scrollTop = 0;
    const range = `${number(first + 1)}–${number(last)} of ${number(items.length)}`;
    nav.hidden = items.length > 0 && items.length <= size;
    nav.replaceChildren(
      make("span", {}, items.length ? range : "Nothing matches."),
      turn("Previous", first - size),
      turn("Next", last),
    );
  };
}

/** Wires up a section's search box, and a menu for each list of choices. Returns a function that clears them. */
function filter(section, items, wordsOf, choices, show) {
  const tools = find(`${section} .tools`);
  const [search, ...menus] = tools.children;
  menus.forEach((menu, at) => menu.append(...choices[at].map(([words]) => make("option", {}, words))));
  tools.oninput = () => {
    const wanted = search.value.toLowerCase();
    const admits = (item) => menus.every((menu, at) => choices[at][menu.selectedIndex][1](item));
    show(items.filter((item) => admits(item) && wordsOf(item).toLowerCase().includes(wanted)));
  };
  show(items);
  return () => {
    search.value = "";
    for (const menu of menus) menu.selectedIndex = 0;
  };
}

/** The text, with the words that the other lacks marked. */
function marked(text, other) {
  const theirs = new Set(other.split(/([\p{L}\p{N}]+)/u));
  const parts = document.createDocumentFragment();
  text.split(/([\p{L}\p{N}]+)/u).forEach((part, place) => {
    parts.append(place % 2 && !theirs.has(part) ? make("mark", {}, part) : part);
  });
  return parts;
}

function texts(shown, other) {
  const entries = Object.entries(shown.texts);
  return entries.map(([name, text]) =>
    make(
      "div.text",
      { dir: "auto" },
      entries.length > 1 ? make("code.quiet", {}, `${name}: `) : "",
      other ? marked(text, other.texts[name]) : text,
    ),
  );
}

function showSummary() {
  const { counts } = suite;
  const statuses = Object.keys(MEANINGS).filter((status) => counts[status] !== "0");
  const possible = statuses.filter((status) => status !== "impossible");
  const total = possible.reduce((sum, status) => sum + BigInt(counts[status]), 0n);
  const given = Object.entries(suite.given).map((entry) => inWords(...entry));
  document.title = `${suite.name}: test suite`;
  find("#name").append(suite.name);
  find("#basis").append(
    `${suite.is_draft ? "Unsaved draft" : "Version"} ${suite.policy.split(":")[1].slice(0, 8)} · `,
    `${suite.style ? `in the voice “${suite.style}”` : "in no set voice"} · ${suite.date}`,
  );
  find("#headline").append(
    make("strong", {}, `${number(counts.covered)} of ${number(total)}`),
    ` possible ${suite.criterion === "mcdc" ? "MC/DC" : `“${suite.criterion}”`} targets covered`,
    ` by ${counted(suite.cases.length, "case")}`,
    given.length ? `, given ${given.join(", ")}.` : ".",
    suite.seeded ? ` Your own messages cover ${number(suite.seeded)}.` : "",
  );
  for (const status of possible) {
    const share = toned(make("div"), status);
    share.style.flexGrow = (100 * Number(counts[status])) / Number(total);
    find("#bar").append(share);
  }
  for (const status of statuses) {
    const count = chip(`${number(counts[status])} ${status}`, status);
    find("#legend").append(make("li.quiet", {}, count, ` (${MEANINGS[status]})`));
  }
  find("#stopped").hidden = suite.complete || !suite.stopped;
  find("#stopped").append(`The search stopped because ${suite.stopped}.`);
  find("#origin").append(
    `Written by ${suite.writer}, judged by ${suite.model} and confirmed by `,
    `${suite.confirmed_by ?? "no other judge"}. The verdicts follow exactly from `,
    `the clauses' values, which are the judge's. Policy ${suite.policy}`,
  );
}

function showScore({ caught, total, missed, unchecked }) {
  find("#score").hidden = !total;
  find("#score").append(
    "It would catch ",
    make("strong", {}, `${number(caught)} of ${number(total)}`),
    " small mistakes in the logic, such as a dropped clause or a swapped operator.",
    unchecked ? ` There was no time to check ${number(unchecked)}.` : "",
  );
  const row = (words) => {
    const parts = words.split("`").map((part, place) => (place % 2 ? make("code", {}, part) : part));
    return make("li", {}, make("span", {}, ...parts));
  };
  find("#missed").hidden = !missed.length;
  pager("#missed", ".rows", 50, row)(missed);
}

function showSuspicions() {
  const [block, button] = find("#suspicions .card").children;
  const lines = suite.suspicions.map(
    (each) =>
      `${each.constraint}  # held in ${counted(each.texts, "text")} and ` +
      `${counted(each.attempts, "attempt")}; could change ${each.changes.join(", ") || "no verdict"}`,
  );
  find("#suspicions").hidden = !lines.length;
  block.append(lines.join("\n"));
  button.onclick = async () => {
    getSelection().selectAllChildren(block);
    await navigator.clipboard.writeText(block.textContent);
    button.textContent = "Copied";
  };
}

function showDisagreements(kind, other) {
  const row = (each) =>
    make(
      "li",
      {},
      make("div", {}, ...texts(each)),
      make("span.quiet", {}, `The judge: ${allInWords(each.outputs)}. ${other}: ${allInWords(each.instead)}.`),
    );
  find(`#${kind}`).hidden = !suite[kind].length;
  pager(`#${kind}`, ".rows", 50, row)(suite[kind]);
}

function caseRow(shown) {
  const cell = (name) => {
    const value = shown.values[name];
    if (value === undefined) return make("td.atom", { title: `the judges disagree on ${name}` }, "?");
    const sign = value === true ? "●" : value === false ? "·" : String(value ?? "");
    return make(value === true ? "td.atom.on" : "td.atom", { title: inWords(name, value) }, sign);
  };
  const origin = shown.source === "seeded" ? chip("your own", "") : "";
  return make(
    "tr",
    { id: `case-${shown.case}` },
    make("td", {}, String(shown.case)),
    make("td.message", {}, ...texts(shown), origin),
    ...outputs.map((name) => make("td", {}, verdict(name, shown.outputs[name]))),
    ...atoms.map(cell),
  );
}

/** Returns a function that makes a link to a case, whichever page it is on. */
function showCases() {
  const heading = (name) =>
    make("th.atom", { title: suite.clauses[name] ?? "an input" }, make("span", {}, name));
  const plain = ["#", "Message", ...outputs].map((words) => make("th", {}, words));
  find("#cases thead").append(make("tr", {}, ...plain, ...atoms.map(heading)));

  const choices = (part, names, label) =>
    names.flatMap((name) =>
      [...new Set(suite.cases.flatMap((each) => each[part][name] ?? []))].map((value) => [
        label(name, value),
        (each) => each[part][name] === value,
      ]),
    );
  const verdicts = choices("outputs", outputs, (name, value) => `${name}=${value}`);
  const clauses = choices("values", atoms, (name, value) =>
    [inWords(name, value), suite.clauses[name]].filter(Boolean).join(": "));
  const menus = [[["Any verdict", () => true], ...verdicts], [["Any clause", () => true], ...clauses]];
  const show = pager("#cases", "tbody", 100, caseRow);
  const wordsOf = (each) => Object.values(each.texts).join("\n");
  const clear = filter("#cases", suite.cases, wordsOf, menus, show);

  return (wanted) => {
    const onclick = (event) => {
      event.preventDefault();
      clear();
      show(suite.cases, suite.cases.indexOf(caseByNumber.get(wanted)));
      find(`#case-${wanted}`).classList.add("chosen");
      find(`#case-${wanted}`).scrollIntoView({ block: "center" });
    };
    return make("a", { href: "#cases", onclick }, `case ${wanted}`);
  };
}

function showPairs(link) {
  const half = (shown, other) => {
    const changed = atoms.filter(
      (name) => name in shown.values && name in other.values && shown.values[name] !== other.values[name],
    );
    const flipped = outputs.filter((name) => shown.outputs[name] !== other.outputs[name]);
    const facts = make(
      "p",
      {},
      link(shown.case),
      make("code", {}, changed.map((name) => inWords(name, shown.values[name])).join(", ")),
      ...flipped.map((name) => verdict(name, shown.outputs[name], `${name}=${shown.outputs[name]}`)),
    );
    return make("div.half", {}, facts, ...texts(shown, other));
  };
  const card = (target) => {
    const [atom] = target.label.split(" ");
    const [one, other] = target.cases
      .map((each) => caseByNumber.get(each))
      .sort((first, second) => first.values[atom] - second.values[atom]);
    const clause = suite.clauses[atom] ?? "";
    const title = make("header", {}, make("h3", {}, target.label), make("p.quiet", {}, clause));
    return make("article.card.pair", {}, title, half(one, other), half(other, one));
  };
  const pairs = suite.targets.filter((target) => target.cases.length === 2);
  find("#pairs").hidden = !pairs.length;
  pager("#pairs", ".list", 20, card)(pairs);
}

function showTargets(link) {
  const detail = ({ fate: status, cases, blame, cause }) => {
    if (cases.length) return cases.flatMap((each, place) => [place ? " and " : "", link(each)]);
    if (!blame.length) return [cause ?? MEANINGS[status]];
    const values = blame.map((each) => allInWords(each.values)).join("; ");
    return ["the writer did not manage ", make("code", {}, values)];
  };
  const row = (target) =>
    make(
      "li",
      {},
      chip(target.fate, target.fate),
      make("code", {}, target.label),
      make("span.quiet", {}, ...detail(target)),
    );
  // What needs attention comes first.
  const statuses = ["refused", "failed", "suspect", "not reached", "covered", "impossible"];
  const targets = statuses.flatMap((status) => suite.targets.filter((each) => each.fate === status));
  const choices = [...new Set(targets.map((each) => each.fate))].map((status) => [
    status,
    (each) => each.fate === status,
  ]);
  find("#targets").hidden = !targets.length;
  find("#unlisted").hidden = suite.criterion !== "all";
  const show = pager("#targets", ".rows", 50, row);
  filter("#targets", targets, (each) => each.label, [[["Any status", () => true], ...choices]], show);
}

function showClauses() {
  for (const [name, clause] of Object.entries(suite.clauses)) {
    const values = suite.cases.flatMap((each) => each.values[name] ?? []);
    const share = values.every((value) => typeof value === "boolean")
      ? `true in ${number(values.filter(Boolean).length)} of ${number(values.length)}`
      : "";
    const parts = [make("code", {}, name), make("span", {}, clause), make("span.quiet", {}, share)];
    find("#clauses ul").append(make("li", {}, ...parts));
  }
}

showSummary();
if (suite.score) showScore(suite.score);
showSuspicions();
showDisagreements("failing", "Your label");
showDisagreements("disputed", "The independent judge");
const linkToCase = showCases();
showPairs(linkToCase);
showTargets(linkToCase);
showClauses();
