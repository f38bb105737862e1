// Lines of styled spans, as plugins draw them. Only the words listed here, and colours as #rrggbb, reach the CSS.

import { byId, h } from "./dom.js";

const COLOURS = new Map([
  ..."accent muted border success warning error added removed keyword string comment number"
    .split(" ")
    .map((role) => /** @type {[string, string]} */ ([role, `var(--${role})`])),
  ["red", "var(--error)"],
  ["green", "var(--success)"],
  ["yellow", "var(--warning)"],
  ["blue", "var(--accent)"],
  ["magenta", "var(--keyword)"],
  ["cyan", "light-dark(#0b7285, #6fd3e3)"],
  ["black", "light-dark(#1d1f23, #111316)"],
  ["white", "light-dark(#b9bcc2, #e3e5e9)"],
  ["bright-black", "var(--muted)"],
]);
const EFFECTS = ["bold", "dim", "italic", "underline", "strike", "reverse"];
/** The roles that have no variable of their own. */
const ROLES = new Map([
  ["heading", "bold"],
  ["code", "cyan"],
  ["link", "underline"],
  ["quote", "italic"],
  ["reasoning", "muted italic"],
  ["function", "blue"],
  ["type", "cyan"],
  ["removed-line", "dim"],
  ["added-word", "added reverse"],
  ["removed-word", "removed reverse"],
]);

/** @param {string} word */
function colourOf(word) {
  if (/^#[0-9a-f]{6}$/i.test(word)) return word;
  return COLOURS.get(word) ?? COLOURS.get(word.replace(/^bright-/, ""));
}

/** @param {import("./types.js").Span} span */
function drawSpan({ text, style }) {
  const element = h("span", {}, text);
  const words = (style ?? "").split(/\s+/).flatMap((word) => ROLES.get(word)?.split(" ") ?? word);
  for (const word of words) {
    const colour = colourOf(word.replace(/^on-/, ""));
    if (colour) element.style.setProperty(word.startsWith("on-") ? "--paper" : "--ink", colour);
    else if (EFFECTS.includes(word)) element.classList.add(word);
  }
  return element;
}

/** @param {import("./types.js").Line[]} lines @returns {HTMLElement[]} */
export const drawLines = (lines) => lines.map((spans) => h("div", {}, ...spans.map(drawSpan)));

/** How many characters fit in a line of an element with the class `drawn`. @param {HTMLElement} element */
export function columnsOf(element) {
  const { paddingLeft, paddingRight } = getComputedStyle(element);
  const room = element.clientWidth - parseFloat(paddingLeft) - parseFloat(paddingRight);
  const ruler = byId("ruler");
  return Math.max(0, Math.floor((room * ruler.textContent.length) / ruler.getBoundingClientRect().width));
}
