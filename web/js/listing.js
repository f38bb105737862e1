// Diffs, source and output, as blocks that hold back what is past a first screenful.

import { h } from "./dom.js";
import { highlight } from "./highlight.js";

const DIFF_ROWS = 60;
const TEXT_ROWS = 30;
const TEXT_LENGTH = 6000;
const HUNK = /^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@/;

/** @typedef {{ kind: string, number?: number, sign?: string, text: string }} Row */

/** @param {string} text */
const linesOf = (text) => text.replace(/\r?\n$/, "").split(/\r?\n/);

/** @param {Row} row @param {string} language */
function drawRow({ kind, number, sign, text }, language) {
  const code = h("span.text", {}, highlight(text, kind === "hunk" ? "" : language));
  return h(`div.line.${kind}`, { "data-number": number, "data-sign": sign }, code);
}

/** @param {Row[]} rows @param {string} language @param {number} limit */
function listing(rows, language, limit) {
  const block = h("div.listing");
  const draw = (/** @type {Row[]} */ some) => some.forEach((row) => block.append(drawRow(row, language)));
  draw(rows.slice(0, limit));
  if (rows.length > limit) {
    const click = () => {
      more.remove();
      draw(rows.slice(limit));
    };
    const more = h("button.more", { click }, `Show all ${rows.length} lines`);
    block.append(more);
  }
  return block;
}

/** @param {string} text A unified diff. @param {string} [language] */
export function diff(text, language = "") {
  let [old, now] = [0, 0];
  const rows = linesOf(text).map((line) => {
    const [hunk, sign, text] = [HUNK.exec(line), line[0], line.slice(1)];
    if (hunk) [old, now] = [Number(hunk[1]), Number(hunk[2])];
    else if (sign === "+") return { kind: "added", number: now ? now++ : undefined, sign, text };
    else if (sign === "-") return { kind: "removed", number: old ? old++ : undefined, sign, text };
    else if (sign === " ") return { kind: "same", number: old++ && now++, text };
    return { kind: "hunk", text: line };
  });
  return listing(rows, language, DIFF_ROWS);
}

/** @param {string} code @param {string} language */
export function source(code, language) {
  const rows = linesOf(code).map((text, at) => ({ kind: "same", number: at + 1, text }));
  return listing(rows, language, Infinity);
}

/** @param {string} text */
export function output(text) {
  const start = text.slice(0, TEXT_LENGTH).split("\n", TEXT_ROWS).join("\n");
  if (start.length >= text.trimEnd().length) return h("pre.output", {}, text.trimEnd());
  const more = h("button.more", { click: () => block.replaceChildren(text) }, "Show all");
  const block = h("pre.output", {}, start, more);
  return block;
}
