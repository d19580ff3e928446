// The small parts that every view uses: numbers and values in words, buttons, menus and cards.

import { h } from "./dom.js";

/** @import { Attributes, Child } from "./dom.js" */

/** @param {number} number */
export const figure = (number) => number.toLocaleString("en");

/** @param {number} number @param {string} noun */
export const counted = (number, noun) => `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} share */
export const percent = (share) => `${Math.round(100 * share)}%`;

/** @param {number} seconds */
export const duration = (seconds) => (seconds < 90 ? `${Math.round(seconds)} s` : `${Math.round(seconds / 60)} min`);

/** @param {number} seconds Since 1970. */
export const timeOfDay = (seconds) => new Date(1000 * seconds).toLocaleTimeString("en-GB", { timeStyle: "short" });

/** @param {Value | null | undefined} value */
export const shown = (value) => String(value ?? "unknown");

/** @param {string} words */
export const capitalised = (words) => words.charAt(0).toUpperCase() + words.slice(1);

/** Returns the text with the names between its backticks set as code. @param {string} text */
export const withCode = (text) =>
  text.split(/(?<!`)`(?!`)/).map((part, place) => (place % 2 ? h("code", {}, part) : part));

/** @param {string} words */
export const aside = (words) => h("p", { class: "quiet" }, withCode(words));

/**
 * A disabled one can still hold the focus, which would otherwise be lost when pressing it disables it.
 * @param {Child} words @param {() => unknown} act @param {Attributes} attributes
 */
export const button = (words, act, { disabled, ...attributes } = {}) =>
  h("button", { type: "button", "aria-disabled": disabled ? "true" : null, onclick: disabled ? null : act, ...attributes }, words);

/** Returns the attributes that tie a field to a value of the state. @param {string} value @param {(value: string) => unknown} set */
export const bound = (value, set) =>
  ({ value, oninput: (/** @type {{ target: HTMLInputElement }} */ { target }) => set(target.value) });

/** @param {Attributes} attributes @param {[value: string, words: string][]} options @param {string} [chosen] At first. */
export const menu = (attributes, options, chosen) =>
  h("select", attributes, options.map(([value, words]) => h("option", { key: value, value, selected: value === chosen }, words)));

/** @param {Attributes} attributes @param {string} title @param {Child} tools @param {Child[]} children */
export const card = (attributes, title, tools, ...children) =>
  h("section", { class: "card", "aria-label": `${title} panel`, ...attributes }, h("header", {}, h("h2", {}, title), tools), children);

/** Returns a share with its interval, as in `91% 84–95%`. @param {Estimate | null} share */
export const estimate = (share) => h("span", { class: "estimate" }, !share ? "–" : [
  h("b", {}, percent(share.value)),
  h("small", { title: "95% confidence interval" }, `${Math.round(100 * share.low)}–${percent(share.high)}`),
]);

/** @param {number} share */
export const meter = (share) => h("span", { class: "meter" }, h("span", { share }));

/** @param {Value | null | undefined} value */
export function mark(value) {
  const sign = value === true ? "✓" : value === false ? "–" : String(value ?? "?");
  return h("span", { class: "mark", role: "img", "aria-label": shown(value), "data-value": shown(value) }, sign);
}

/** Returns the attributes that colour an output's value. @param {Value | null} value @param {Value[] | undefined} flagged */
export const toneOf = (value, flagged) =>
  ({ "data-value": shown(value), "data-flagged": value != null && flagged && String(flagged.includes(value)) });

/** @param {Value | null} value @param {Value[] | undefined} flagged */
export const pill = (value, flagged) => h("span", { class: "pill", ...toneOf(value, flagged) }, shown(value));

/** @param {Flip} flip @param {Value[] | undefined} flagged */
export const arrow = (flip, flagged) => h("span", { class: "flip" }, pill(flip.old, flagged), " → ", pill(flip.new, flagged));
