// Colour a policy as it is typed. This is only a sketch of the grammar: the server checks the text.

import { element } from "./dom.js";

const IN_PROSE = /\\(?:\{\{|\}\}|\[\[|\]\])|```[^]*?(?:```|$(?![^]))|\{\{|\}\}|\[\[|\]\]|^#+ .*/gm;
const IN_CODE = /(?<comment>#.*)|(?<quoted>"[^"\n]*")|\b(?<keyword>and|or|not|if|else|assert|use|as)\b/g;
const IN_MARKUP = /(?<=\blet\s+)(?<name>\w+)|\b(?<keyword>let|where|is|forsome|forall|like|unlike)\b/g;

/** Each line as an element, with the remarks underlined. */
export function colouredLines(text, remarks) {
  const classes = classesOfPolicy(text);
  for (const { span, severity } of remarks.filter((remark) => remark.span)) {
    // A mistake at a line's end has no character of its own.
    const start = /[^\n]/.test(text.slice(...span)) ? span[0] : Math.max(0, span[0] - 1);
    for (let at = start; at < Math.min(span[1], text.length); at++) classes[at] += ` ${severity}`;
  }
  let offset = 0;
  return text.split("\n").map((line) => {
    const start = offset;
    offset += line.length + 1;
    return element("div", {}, runs(line, classes.slice(start, offset)));
  });
}

export const colouredCode = (code) => runs(code, paint(Array(code.length).fill(""), code, 0, IN_CODE));

function classesOfPolicy(text) {
  const classes = Array(text.length).fill("");
  const open = [];
  let last = 0;
  for (const { 0: token, index } of text.matchAll(IN_PROSE)) {
    if (open.length) classes.fill(open.at(-1) === "[[" ? "words" : "markup", last, index);
    if (open.at(-1) === "{{") paint(classes, text.slice(last, index), last, IN_MARKUP);
    last = index + token.length;
    if (token.startsWith("```")) {
      open.length = 0;
      paint(classes, token, index, IN_CODE).fill("markup", index, index + 3);
      if (token.endsWith("```")) classes.fill("markup", last - 3, last);
    } else if (token.startsWith("#")) {
      classes.fill("heading", index, last);
    } else if (token === "{{" || token === "[[") {
      open.push(token);
      classes.fill("markup", index, last);
    } else if (!token.startsWith("\\") && open.pop()) {
      classes.fill("markup", index, last);
    }
  }
  return classes;
}

/** Give each match the class that its group is named for. */
function paint(classes, text, offset, pattern) {
  for (const { 0: token, index, groups } of text.matchAll(pattern)) {
    const name = Object.keys(groups).find((group) => groups[group]);
    classes.fill(name, offset + index, offset + index + token.length);
  }
  return classes;
}

function runs(text, classes) {
  const nodes = [];
  for (let start = 0, end = 1; start < text.length; start = end++) {
    while (end < text.length && classes[end] === classes[start]) end++;
    const words = text.slice(start, end);
    nodes.push(classes[start] ? element("span", { class: classes[start] }, words) : words);
  }
  return nodes;
}
