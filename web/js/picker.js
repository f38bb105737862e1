// A list to pick from, with a filter and a preview.

import { arrange, fill, h, icon } from "./dom.js";
import { rank } from "./ranking.js";
import { coalesced, rpc } from "./server.js";
import { request } from "./session.js";
import { columnsOf, drawLines } from "./styled.js";

const PAGE = 8;
/** A list may have 50,000 items, so only this many rows are made, around those in sight. */
const MADE_ROWS = 40;
const MAX_LABEL_COLUMN = 40;

export class Picker {
  /** The positions of the items that fit the filter, the best first. @type {number[]} */
  #fitting;
  /** The selected row, as an index into `#fitting`. */
  #row;
  /** @type {Set<number>} */
  #marked = new Set();
  /** The rows that exist, by their items' positions. @type {Map<number, HTMLElement>} */
  #made = new Map();
  #isAnswered = false;
  #wasClicked = false;
  #rows = h("div.rows");
  #count = h("span.grow.clip", { role: "status" });
  #preview = h("div.preview.drawn", { role: "region", "aria-label": "Preview" });

  /** @param {import("./types.js").Pick} pick */
  constructor(pick) {
    this.pick = pick;
    this.#fitting = [...pick.items.keys()];
    this.#row = pick.selected;
    this.#marked = new Set(pick.marked);
    this.filter = h("input", {
      role: "combobox",
      placeholder: "Type to filter",
      autocomplete: "off",
      spellcheck: "false",
      "aria-label": "Filter",
      "aria-expanded": "true",
      "aria-controls": `pick-${pick.id}`,
      input: () => this.#refilter(),
    });
    const listAttributes = {
      id: `pick-${pick.id}`,
      role: "listbox",
      tabindex: -1,
      "aria-label": pick.title,
      "aria-multiselectable": `${pick.many}`,
      scroll: () => this.#drawRows(),
      // A press on the list would take the focus from the filter.
      mousedown: (/** @type {Event} */ event) => event.preventDefault(),
    };
    this.list = h("div.list", listAttributes, this.#rows);
    this.element = h(
      "section.ask.picker",
      { role: "dialog", "aria-label": pick.title, keydown: (/** @type {any} */ it) => this.#press(it) },
      h("p.kind", {}, pick.many ? "Pick one or more" : "Pick one"),
      h("h2", { dir: "auto" }, pick.title),
      this.filter,
      this.list,
      pick.preview && this.#preview,
      h(
        "div.answers",
        {},
        this.#count,
        pick.many && h("span.keys", {}, h("kbd", {}, "Tab"), " marks"),
        h("button", { click: () => this.#answer(undefined) }, "Cancel", keyHint("Esc")),
        h("button.primary", { click: () => this.#accept() }, "Pick", keyHint("Enter")),
      ),
    );
    this.element.addEventListener("click", (/** @type {any} */ it) => this.#guardClick(it), true);
    const widest = pick.items.reduce((most, it) => Math.max(most, it.detail ? it.label.length : 0), 0);
    this.list.style.setProperty("--label", `${Math.min(widest, MAX_LABEL_COLUMN)}ch`);
    this.list.style.setProperty("--items", pick.items.length);
  }

  /** For once it is on the page, where its rows have a height. */
  start() {
    this.#drawRows();
    this.list.scrollTop = (this.#row + 0.5) * this.#rowHeight() - this.list.clientHeight / 2;
    this.#select(this.#row);
  }

  /** @returns {number | undefined} */
  get #position() {
    return this.#fitting[this.#row];
  }

  #rowHeight() {
    return parseFloat(getComputedStyle(this.#rows).lineHeight);
  }

  #refilter() {
    this.#fitting = rank(this.pick.items, this.filter.value);
    this.#select(0);
  }

  /** @param {number} row */
  #select(row) {
    this.#row = Math.max(0, Math.min(row, this.#fitting.length - 1));
    const top = this.#row * this.#rowHeight();
    const least = top + this.#rowHeight() - this.list.clientHeight;
    this.list.scrollTop = Math.min(top, Math.max(least, this.list.scrollTop));
    this.#drawRows();
    if (this.pick.preview) this.#drawPreview();
  }

  #drawRows() {
    const count = this.#fitting.length;
    const first = Math.max(0, Math.floor(this.list.scrollTop / this.#rowHeight()) - PAGE);
    const shown = this.#fitting.slice(first, first + MADE_ROWS);
    this.#made = new Map(shown.map((at) => [at, this.#made.get(at) ?? this.#makeRow(at)]));
    for (const [position, row] of this.#made) {
      row.ariaSelected = `${position === this.#position}`;
      if (this.pick.many) row.ariaChecked = `${this.#marked.has(position)}`;
    }
    this.#rows.style.setProperty("--first", first);
    this.#rows.style.setProperty("--count", count);
    arrange(this.#rows, [...this.#made.values()]);
    this.filter.setAttribute("aria-activedescendant", `pick-${this.pick.id}-${this.#position}`);
    const marks = this.#marked.size ? ` · ${this.#marked.size} marked` : "";
    this.#count.textContent = (count ? `${this.#row + 1} of ${count}` : "Nothing fits") + marks;
  }

  /** @param {number} position */
  #makeRow(position) {
    const { label, detail } = this.pick.items[position];
    return h(
      "div",
      {
        id: `pick-${this.pick.id}-${position}`,
        role: "option",
        title: [label, detail].filter(Boolean).join("\n"),
        click: () => this.#click(position),
      },
      this.pick.many && h("span.box", {}, icon("check")),
      h("span.label.clip", {}, label),
      detail && h("span.detail.clip", {}, detail),
    );
  }

  #drawPreview = coalesced(async () => {
    const position = this.#position;
    if (position === undefined) return fill(this.#preview);
    const wanted = { id: this.pick.id, position, width: columnsOf(this.#preview) };
    // It fails only once the picker is withdrawn: a plugin's own fault comes as a notice.
    const lines = await request("pick/preview", wanted).catch(() => []);
    if (position !== this.#position) return;
    fill(this.#preview, ...drawLines(lines));
    this.#preview.scrollTop = 0;
  });

  /** The second half of a double click in one picker would land in the next. @param {MouseEvent} event */
  #guardClick(event) {
    if (event.detail > 1 && !this.#wasClicked) event.stopPropagation();
    else this.#wasClicked = true;
  }

  /** Where there is a preview, the first click on a row only shows that. @param {number} position */
  #click(position) {
    const wasSelected = position === this.#position;
    this.#select(this.#fitting.indexOf(position));
    if (this.pick.many) this.#toggle();
    else if (wasSelected || !this.pick.preview) this.#accept();
  }

  #toggle() {
    const position = this.#position;
    if (position !== undefined && !this.#marked.delete(position)) this.#marked.add(position);
    this.#drawRows();
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const { key, shiftKey } = event;
    const count = this.#fitting.length || 1;
    const isMark = (key === "Tab" && !shiftKey) || (key === " " && !this.filter.value);
    if (event.isComposing) return;
    if (key === "Escape") this.#answer(undefined);
    else if (event.target !== this.filter) return;
    else if (key === "ArrowDown") this.#select((this.#row + 1) % count);
    else if (key === "ArrowUp") this.#select((this.#row + count - 1) % count);
    else if (key === "PageDown") this.#select(this.#row + PAGE);
    else if (key === "PageUp") this.#select(this.#row - PAGE);
    // The Enter that sent a command may still be held down.
    else if (key === "Enter" && !event.repeat) this.#accept();
    else if (isMark && this.pick.many) this.#toggle();
    else return;
    event.preventDefault();
  }

  #accept() {
    if (this.#marked.size || this.pick.marked.length) this.#answer([...this.#marked]);
    else if (this.#position !== undefined) this.#answer([this.#position]);
  }

  /** @param {number[] | undefined} positions */
  async #answer(positions) {
    if (this.#isAnswered) return;
    this.#isAnswered = true;
    try {
      await rpc("pick/answer", { id: this.pick.id, positions });
    } catch (error) {
      this.#isAnswered = false;
      throw error;
    }
  }
}

/** @param {string} key */
const keyHint = (key) => h("kbd", { "aria-hidden": "true" }, key);
