// Markdown, which Wrench turns into HTML. This is the only file that writes HTML into the page.

import { h } from "./dom.js";
import { highlight } from "./highlight.js";
import { coalesced, rpc } from "./server.js";

const BATCH = 200;
const REST_MS = 60;

/** The newest text of each element that is out of date. @type {Map<HTMLElement, string>} */
const stale = new Map();

/** @param {HTMLElement} code */
function dress(code) {
  const text = code.textContent ?? "";
  const language = /language-(\w+)/.exec(code.className)?.[1] ?? "";
  code.replaceChildren(highlight(text, language));
  const click = async () => {
    await navigator.clipboard.writeText(text);
    copy.textContent = "Copied";
  };
  const copy = h("button.copy", { click, blur: () => (copy.textContent = "Copy") }, "Copy");
  code.after(copy);
}

/** @param {HTMLElement} element @param {string} html */
function show(element, html) {
  element.classList.remove("plain");
  element.innerHTML = html;
  for (const link of element.querySelectorAll("a"))
    Object.assign(link, { target: "_blank", rel: "noreferrer" });
  for (const code of element.querySelectorAll("pre > code")) dress(/** @type {HTMLElement} */ (code));
}

/** @param {HTMLElement} element @param {string} text */
function showPlain(element, text) {
  element.classList.add("plain");
  element.textContent = text;
}

const flush = coalesced(async () => {
  // Yields first, so that a whole history goes in a few requests.
  await Promise.resolve();
  while (stale.size) {
    // The newest come first, since they are the ones on the screen.
    const batch = [...stale].slice(-BATCH);
    for (const [element] of batch) stale.delete(element);
    const started = performance.now();
    const html = await rpc("ui/markdown", { texts: batch.map(([, text]) => text) }).catch(() => null);
    batch.forEach(([element, text], at) => (html ? show(element, html[at]) : showPlain(element, text)));
    // A long reply is slow to draw, and is drawn less often.
    await new Promise((wake) => setTimeout(wake, Math.max(REST_MS, performance.now() - started)));
  }
});

/** Soon shows `text` in `element`. Call it as often as the text grows. @param {HTMLElement} element @param {string} text */
export function render(element, text) {
  if (!element.firstChild) showPlain(element, text);
  stale.set(element, text);
  flush();
}

/** @param {string} text @returns {HTMLElement} */
export function prose(text) {
  const element = h("div.prose", { dir: "auto" });
  if (text) render(element, text);
  return element;
}
