// The open file of messages: sending it, choosing how it is read, and having the saved policy judge it.

import { basisLine, changeSince } from "./basis.js";
import { h, redraw } from "./dom.js";
import { aside, button, capitalised, card, counted, figure, menu, shown, withCode } from "./parts.js";
import { call, command, refresh } from "./server.js";
import { ask, attempt, keepCurrent } from "./state.js";
import { filterBar, pager, rowTable } from "./table.js";

const OPENING = "open the file";
const FORMATS = ["csv", "tsv", "jsonl", "json", "lines", "xlsx", "parquet"];

/** Returns why the verdicts no longer speak for the policy that is served, if they do not. @param {OpenPolicy} policy */
export const changeInVerdicts = ({ status: { messages, served } }) => messages && changeSince(messages.layout.basis, served);

/** While this lasts, a change of file is known to be this tab's own. @param {OpenPolicy} policy @param {() => Promise<unknown>} open */
async function opening(policy, open) {
  policy.isOpeningFile = true;
  redraw();
  try {
    await open();
    await refresh();
  } finally {
    policy.isOpeningFile = false;
  }
}

/** @param {OpenPolicy} policy @param {NonNullable<OpenPolicy["upload"]>} upload @returns {Promise<void>} */
const send = (policy, upload) => attempt(OPENING, () => opening(policy, async () => {
  const query = new URLSearchParams({ ...upload.reading, file: upload.name });
  upload.source = (await call(`${policy.url}/upload?${query}`, { method: "PUT", body: upload.content })).source;
  policy.upload = upload;
}), ["File settings", () => chooseReading(policy, upload)]);

/** @param {OpenPolicy} policy @param {File | undefined} file */
function openFile(policy, file) {
  if (file) return send(policy, { name: file.name.replace(/^[. ]|[\\:]/g, "_"), content: file, reading: {}, source: null });
}

/** @param {OpenPolicy} policy */
const openLabels = (policy) => attempt(OPENING, () => opening(policy, () => call(`${policy.url}/open-labels`, { method: "POST" })));

// The server writes no upload to disk, so after a restart the page sends it again.
keepCurrent({
  task: "open the file again",
  subject: ({ status, upload }) => upload && !status.messages && status.last_messages === upload.name,
  load: async (policy) => policy.upload && !policy.isOpeningFile && send(policy, policy.upload),
});

/** @param {OpenPolicy} policy */
const judge = (policy) => command(`${policy.url}/messages`);

// A new file or version is judged unasked, but a judge that costs money waits for a click.
keepCurrent({
  task: "judge the messages",
  subject(policy) {
    const { messages, served, works } = policy.status;
    const isFree = messages && !messages.problem && !messages.is_remote && !works.tuning?.running;
    return isFree && (changeInVerdicts(policy) || !works.messages) && [messages.source, served];
  },
  load: judge,
});

/** Returns the button that sets the judge to work, if there is any to do. @param {OpenPolicy} policy */
export function judgeButton(policy) {
  const [{ messages, works }, isOutdated] = [policy.status, changeInVerdicts(policy)];
  if (!messages || works.tuning?.running) return null;
  const isUnfinished = !works.messages?.running && (messages.judged < messages.size || works.messages?.failure);
  const words = isOutdated ? "Judge again" : messages.judged ? "Judge the rest" : `Judge ${counted(messages.size, "message")}`;
  return (isOutdated || isUnfinished) && button(words, () => attempt("judge the messages", () => judge(policy)), { class: "primary" });
}

/** @param {OpenPolicy} policy @param {NonNullable<OpenPolicy["upload"]>} upload */
async function chooseReading(policy, upload) {
  const { format, sheet, encoding } = upload.reading;
  const { button: pressed, fields } = await ask(`How to read ${upload.name}`, [
    h("label", {}, "Format", menu({ name: "format" }, ["", ...FORMATS].map((each) => [each, each || "Work it out"]), format)),
    h("label", {}, "Sheet", h("input", { name: "sheet", value: sheet, placeholder: "The name of a workbook's sheet" })),
    h("label", {}, "Encoding", h("input", { name: "encoding", value: encoding, placeholder: "Such as cp1252" })),
  ], ["Open it", "Cancel"]);
  if (pressed === "Open it") await send(policy, { ...upload, reading: fields });
}

/** @param {OpenPolicy} policy @param {Choices} choices */
const choose = (policy, choices) => attempt("use these columns", () => opening(policy, async () => {
  const isUpload = policy.upload?.source === policy.status.messages?.source;
  const { source } = await call(`${policy.url}/columns`, { method: "PUT", json: choices });
  if (policy.upload && isUpload) policy.upload.source = source;
}));

/** @param {OpenPolicy} policy @param {MessageFile} file */
async function chooseColumns(policy, { name: fileName, layout, columns, choices }) {
  const field = (/** @type {string} */ name, /** @type {string} */ words, /** @type {string[]} */ options) =>
    h("label", {}, withCode(words), menu({ name },
      [["", "Find it by name"], ...options.map((each) => /** @type {[string, string]} */ ([JSON.stringify(each), each || "None"]))],
      JSON.stringify(choices.columns[name])));
  const { button: pressed, fields } = await ask(`The columns of ${fileName}`, [
    [...layout.texts, ...Object.keys(layout.inputs)].map((name) => field(name, `The value of \`${name}\``, columns)),
    Object.keys(layout.outputs).map((name) => field(name, `The labels of \`${name}\``, ["", ...columns])),
  ], ["Use these", "Cancel"]);
  const chosen = Object.entries(fields).filter(([, value]) => value).map(([name, value]) => [name, JSON.parse(value)]);
  if (pressed === "Use these") await choose(policy, { ...choices, columns: Object.fromEntries(chosen) });
}

/** @param {OpenPolicy} policy @param {MessageFile} file @param {string} output */
async function chooseMeanings(policy, { layout, choices, foreign_labels: foreign }, output) {
  const options = [null, ...layout.outputs[output]].map((value) =>
    /** @type {[string, string]} */ ([JSON.stringify(value), value === null ? "Leave these rows unlabelled" : `${output} is ${shown(value)}`]));
  const { button: pressed, fields } = await ask("What do these labels mean?", foreign[output].map(([label, count], place) =>
    h("label", {}, `“${label}”`, count > 0 && `, in ${counted(count, "row")}`, menu({ name: place }, options, JSON.stringify(choices.meanings[output]?.[label])))),
  ["Use these", "Cancel"]);
  const meanings = Object.fromEntries(foreign[output].map(([label], place) => [label, JSON.parse(fields[place])]).filter(([, value]) => value !== null));
  if (pressed === "Use these") await choose(policy, { ...choices, meanings: { ...choices.meanings, [output]: meanings } });
}

/** @param {OpenPolicy} policy @param {string} old @param {string} output */
const renameLabels = (policy, old, output) => attempt("move the labels", async () => {
  const caution = aside(`Do this only if \`${old}\` is an earlier name of \`${output}\`, and its values still mean the same.`);
  if ((await ask("Move these labels?", caution, ["Cancel", "Move them"])).button !== "Move them") return;
  await command(`${policy.url}/rename-labels`, { json: { old, new: output } });
});

/** @param {OpenPolicy} policy */
export function messagesPanel(policy) {
  const [{ messages, served }, { table, upload }] = [policy.status, policy];
  const browse = () => document.getElementById("upload")?.click();
  const tools = [
    h("span", { id: "file", class: "quiet", role: "status" }, policy.isOpeningFile ? "Reading the file…"
      : messages && `${messages.name} · ${counted(messages.size, "row")} · ${figure(messages.labelled)} labelled`),
    h("span", { class: "tools end" },
      judgeButton(policy),
      messages && upload?.source === messages.source && button("File settings", () => chooseReading(policy, upload)),
      messages && button("Columns", () => chooseColumns(policy, messages)),
      button("Open a file", browse, { id: "open", disabled: !served }),
      h("input", {
        id: "upload", type: "file", "aria-label": "File of messages", hidden: true,
        onchange(/** @type {{ target: HTMLInputElement }} */ { target }) {
          openFile(policy, target.files?.[0]);
          target.value = "";
        },
      })),
  ];
  const dropping = {
    ondragover: (/** @type {DragEvent} */ event) => event.preventDefault(),
    ondrop(/** @type {DragEvent} */ event) {
      event.preventDefault();
      openFile(policy, event.dataTransfer?.files[0]);
    },
  };
  const hasRows = table && messages?.size !== 0;
  return card({ id: "messages", ...dropping }, "Messages", tools,
    messages && basisLine(policy, messages.layout.basis, changeInVerdicts(policy)),
    hasRows && filterBar(table),
    h("div", { class: "scroller" }, messages ? notes(policy, messages) : invitation(policy, browse), hasRows && rowTable(policy, table)),
    hasRows && pager(policy, table));
}

/** @param {OpenPolicy} policy @param {() => void} browse */
function invitation(policy, browse) {
  const { served, last_messages: last, label_file: labelFile, has_label_file: hasLabels } = policy.status;
  return h("div", { id: "no-messages", class: "empty" },
    h("p", {}, "Open or drop a file of your own messages, labelled or not: CSV, Excel, JSON Lines, Parquet or plain lines."),
    !served && h("p", {}, "Save the policy first."),
    last && aside(`You last worked on \`${last}\`. Choose it again to go on where you stopped.`),
    h("p", { class: "tools" },
      button("Choose a file", browse, { class: "primary", disabled: !served }),
      hasLabels && button(`Open your labels in ${labelFile}`, () => openLabels(policy), { disabled: !served })));
}

/** Returns what the user should know about how the file and the labels were read. @param {OpenPolicy} policy @param {MessageFile} file */
function notes(policy, file) {
  const { label_file: labelFile } = policy.status;
  const note = (/** @type {string} */ kind, /** @type {string} */ words, /** @type {import("./dom.js").Child} */ remedy = null) =>
    h("p", { class: kind }, withCode(words), " ", remedy);
  return h("div", { id: "notes" },
    file.problem && note("failure", capitalised(file.problem), button("Choose the columns", () => chooseColumns(policy, file))),
    file.label_fault && note("failure", file.label_fault),
    Object.entries(file.foreign_labels).map(([output, labels]) => {
      const unread = labels.filter(([, count]) => count > 0);
      const words = unread.length
        ? `${counted(unread.reduce((sum, [, count]) => sum + count, 0), "label")} such as “${unread[0][0]}” cannot be read as a value of \`${output}\`.`
        : `The file has its own words for the values of \`${output}\`.`;
      return note(unread.length ? "caution" : "quiet", words, button("Say what they mean", () => chooseMeanings(policy, file, output)));
    }),
    Object.entries(file.unused_labels).map(([old, count]) =>
      note("caution", `${labelFile} has ${counted(count, "label")} for \`${old}\`, which the policy no longer has.`,
        Object.keys(file.layout.outputs).map((output) => button(`Use them for ${output}`, () => renameLabels(policy, old, output))))),
    file.labelled_elsewhere > 0 && note("quiet", `${labelFile} also has labels for ${counted(file.labelled_elsewhere, "other message")}.`,
      button("Open all your labels", () => openLabels(policy))),
    file.repeats > 0 && note("quiet", `Repeated messages are shown once, which hides ${counted(file.repeats, "row")}.`),
    file.notes.length > 0 && note("quiet", file.notes.map((each) => `${capitalised(each)}.`).join(" ")));
}
