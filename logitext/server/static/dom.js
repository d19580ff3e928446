// Views describe the page with `h`, and `redraw` makes the document match. An element that keeps
// its `key`, or else its place, stays the same element, and so keeps its focus and its scrolling.
// Every text becomes a text node: the page's security policy forbids HTML strings.

/** @typedef {Record<string, any>} Attributes */
/** @typedef {{ tag: string, attributes: Attributes, children: Child[] }} View */
/** @typedef {View | string | false | null | undefined | Children} Child */
/** @typedef {Child[]} Children */
/** @typedef {{ node: HTMLElement | Text, view: View | string, children: Map<string, Drawn> }} Drawn */

/**
 * Attributes that are `false` or missing are left out, and so are such children. Besides HTML's
 * own there are `key`, handlers such as `onclick`, `created` (called with the new element), and
 * `share`, a number from 0 to 1 that style sheets read as `--share`.
 * @type {(tag: string, attributes?: Attributes, ...children: Child[]) => View}
 */
export const h = (tag, attributes = {}, ...children) => ({ tag, attributes, children });

/**
 * Returns the last view again while the arguments are the same, which spares comparing a large one.
 * @template {unknown[]} Given
 * @param {(...given: Given) => View} view
 * @returns {(...given: Given) => View}
 */
export function cached(view) {
  /** @type {{ given: Given, result: View } | undefined} */
  let last;
  return (...given) => {
    if (!last?.given.every((each, place) => each === given[place])) last = { given, result: view(...given) };
    return last.result;
  };
}

let draw = () => {};
let isDue = false;

/** @param {() => Child} page @param {() => void} afterwards */
export function mount(page, afterwards) {
  let drawn = new Map();
  draw = () => {
    isDue = false;
    drawn = drawChildren(document.body, drawn, [page()]);
    afterwards();
  };
  document.body.replaceChildren();
  draw();
}

/** It happens before the next event, so a key always acts on what is drawn. */
export function redraw() {
  if (!isDue) queueMicrotask(() => draw());
  isDue = true;
}

/** @param {Child[]} children @returns {Generator<[string, View | string]>} */
function* withKeys(children, path = "") {
  for (const [place, child] of children.entries()) {
    if (Array.isArray(child)) yield* withKeys(child, `${path}${place}.`);
    else if (child) yield [path + (typeof child === "string" ? place : `${child.tag}:${child.attributes.key ?? `#${place}`}`), child];
  }
}

/** @param {HTMLElement} parent @param {Map<string, Drawn>} old @param {Child[]} children */
function drawChildren(parent, old, children) {
  const wanted = new Map(withKeys(children));
  for (const [key, { node }] of old) if (!wanted.has(key)) node.remove();
  /** @type {Map<string, Drawn>} */
  const drawn = new Map();
  let next = parent.firstChild;
  for (const [key, view] of wanted) {
    const each = old.get(key) ?? create(view);
    if (each.node === next) next = next.nextSibling;
    else parent.insertBefore(each.node, next);
    if (each.view !== view) update(each, view);
    if (!old.has(key) && typeof view !== "string") view.attributes.created?.(each.node);
    drawn.set(key, each);
  }
  return drawn;
}

/** @param {View | string} view @returns {Drawn} */
const create = (view) =>
  ({ node: typeof view === "string" ? new Text() : document.createElement(view.tag), view: "", children: new Map() });

/** @param {Drawn} drawn @param {View | string} view */
function update(drawn, view) {
  const { node, view: old } = drawn;
  drawn.view = view;
  if (typeof view === "string" || node instanceof Text) {
    node.nodeValue = String(view);
    return;
  }
  const [before, after] = [typeof old === "string" ? {} : old.attributes, view.attributes];
  for (const name of Object.keys({ ...before, ...after })) {
    if (before[name] !== after[name]) setAttribute(node, name, after[name]);
  }
  drawn.children = drawChildren(node, drawn.children, view.children);
  // What a field holds is a property, and a menu can take its value only once it has its options.
  for (const name of ["value", "checked"]) {
    if (after.oninput && name in after && Reflect.get(node, name) !== after[name]) Reflect.set(node, name, after[name]);
  }
}

/** @param {HTMLElement} node @param {string} name @param {any} value */
function setAttribute(node, name, value) {
  if (name === "key" || name === "created" || (name === "value" && node.matches("textarea, select"))) return;
  if (name.startsWith("on")) Reflect.set(node, name, value ? handler(value) : null);
  else if (name === "share") node.style.setProperty("--share", value);
  else if (value === false || value == null) node.removeAttribute(name);
  else node.setAttribute(name, value === true ? "" : value);
}

/**
 * Returns a listener after which the page is drawn again, and once more when its promise settles.
 * @template {Event} E
 * @param {(event: E) => unknown} act
 */
export const handler = (act) => (/** @type {E} */ event) => {
  Promise.resolve(act(event)).finally(redraw);
  redraw();
};

/** @param {string} name @param {Blob} content */
export function download(name, content) {
  const href = URL.createObjectURL(content);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Scroll to an element once the page has been drawn. @param {string} selector */
export function reveal(selector) {
  redraw();
  queueMicrotask(() => document.querySelector(selector)?.scrollIntoView({ block: "nearest" }));
}
