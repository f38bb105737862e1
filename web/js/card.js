// One tool call: a line that says what it is, over its arguments and its result.

import { fill, h, icon, picture } from "./dom.js";
import { diff, output, source } from "./listing.js";

const SUBJECTS = ["command", "pattern", "path", "url", "name"];
const SHORT = 80;
const TAIL_ROWS = 8;
const TAIL_LENGTH = 8000;
const STATES = { running: "spin", done: "check", failed: "close" };

/** The argument that says most about a call. @param {Record<string, unknown>} args */
function subjectOf(args) {
  return [...SUBJECTS, ...Object.keys(args)].find((key) => typeof args[key] === "string");
}

/** @param {string} key @param {unknown} value */
function argument(key, value) {
  const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
  const isLua = ["source", "test"].includes(key) && text.includes("\n");
  return h("div.argument", {}, h("span.key", {}, key), isLua ? source(text, "luau") : output(text));
}

export class Card {
  /** @type {import("./types.js").Result | undefined} */
  result;
  #mark = h("span.mark", { role: "img" });
  #note = h("span.note.clip");
  #body = h("div.body");
  /** The end of what it has printed so far. */
  #printed = "";
  #tail = h("span.tail", { hidden: true, "aria-hidden": "true" });
  /** The calls that this one makes. */
  children = h("div.children");

  /** @param {import("./types.js").Call} call */
  constructor(call) {
    this.call = call;
    this.args = call.args && typeof call.args === "object" ? call.args : {};
    this.subject = subjectOf(this.args);
    const about = this.subject ? this.args[this.subject].slice(0, 300) : "";
    const title = [h("span.name", {}, call.name), h("span.subject.clip", {}, about)];
    const summary = h("summary", {}, this.#mark, ...title, this.#note, this.#tail);
    this.element = h("details.card", { toggle: () => this.#draw() }, summary, this.children, this.#body);
    this.#become("running");
  }

  /** @param {string} text */
  progress(text) {
    if (!this.result) this.#note.textContent = text;
  }

  /** @param {string} text */
  print(text) {
    this.#printed = (this.#printed + text).slice(-TAIL_LENGTH);
    this.#tail.textContent = this.#printed.trimEnd().split("\n").slice(-TAIL_ROWS).join("\n");
    this.#tail.hidden = !this.#tail.textContent;
  }

  /** @param {import("./types.js").Result} result */
  finish(result) {
    this.result = result;
    this.#printed = "";
    this.#tail.remove();
    const summary = result.data?.summary;
    this.#note.textContent = typeof summary === "string" ? summary : "";
    this.#become(result.error ? "failed" : "done");
    if (result.error || this.#diff() || result.images?.length) this.element.open = true;
    this.#draw();
  }

  /** @param {keyof typeof STATES} state */
  #become(state) {
    this.element.dataset.state = this.#mark.ariaLabel = state;
    fill(this.#mark, icon(STATES[state]));
  }

  #diff() {
    const text = this.result?.data?.diff;
    return typeof text === "string" && !this.result?.error ? text : "";
  }

  /** Only an open card has a body, which keeps a long session light. */
  #draw() {
    if (!this.element.open) return fill(this.#body);
    if (this.#diff()) return fill(this.#body, diff(this.#diff(), String(this.args.path).split(".").pop()));
    const isInTitle = (/** @type {[string, any]} */ [key, value]) =>
      key === this.subject && value.length <= SHORT && !value.includes("\n");
    const rest = Object.entries(this.args).filter((entry) => !isInTitle(entry));
    fill(
      this.#body,
      ...rest.map(([key, value]) => argument(key, value)),
      this.result && h("div.result", {}, output(this.result.text || "(no output)")),
      ...(this.result?.images ?? []).map(picture),
    );
  }
}
