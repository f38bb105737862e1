// One row of the plugin panel: its state at a glance, and its rights, errors and switches when opened.

import { byId, fill, h } from "./dom.js";
import { source } from "./listing.js";
import { rpc } from "./server.js";
import { request } from "./session.js";

/** @typedef {import("./types.js").Plugin} Plugin */

/** @param {Plugin} plugin */
export const toolsOf = ({ effects }) =>
  effects.filter((it) => it.startsWith("tool:")).map((it) => it.slice(5));

/** @param {string[]} words */
const chips = (words) => words.map((word) => h("code.chip", {}, word));

/** @param {Plugin} plugin */
function rightsOf({ permissions }) {
  return Object.entries(permissions ?? {})
    .filter(([, value]) => value === true || (value && value.length))
    .map(([right, value]) => (value === true ? right : `${right}: ${[value].flat().join(", ")}`));
}

/** @param {string} title @param {string[]} words @param {string} none */
const fact = (title, words, none) => [
  h("dt", {}, title),
  h("dd", {}, ...chips(words), !words.length && none),
];

/** @param {string} id */
async function showSource(id) {
  const text = await rpc("plugin/source", { id });
  byId("source-title").textContent = id;
  fill(byId("source-text"), source(text, "luau"));
  byId("source").showModal();
  byId("source-text").scrollTop = 0;
  byId("source-text").focus();
}

export class PluginRow {
  #summary = h("summary");
  #facts = h("div");
  #failure = h("pre.fault", { role: "alert" });
  #switch = h("button", {
    click: () => this.#change(this.plugin.state === "disabled" ? "enable" : "disable"),
  });
  #changes;
  #detach;
  #drawn = "";

  /** @param {Plugin} plugin */
  constructor(plugin) {
    this.plugin = plugin;
    const detach = () => this.#attempt(request("plugin/detach", { name: plugin.id }));
    this.#changes = [h("button", { click: () => this.#change("reload") }, "Reload"), this.#switch];
    this.#detach = h("button", { click: detach }, "Detach");
    const actions = h(
      "div.actions",
      {},
      h("button", { click: () => this.#attempt(showSource(plugin.id)) }, "Source"),
      ...this.#changes,
      this.#detach,
    );
    const body = h("div.body", {}, this.#facts, actions, this.#failure);
    this.element = h("details.plugin", { "data-id": plugin.id }, this.#summary, body);
  }

  /** @param {Plugin} plugin */
  update(plugin) {
    this.plugin = plugin;
    // What it uses changes all the time, and a redraw would lose the reader's selection.
    const shown = JSON.stringify({ ...plugin, memory: 0, cpu: 0 });
    if (shown === this.#drawn) return;
    this.#drawn = shown;
    const { id, state, description, error, reload_error, waiting, required } = plugin;
    const word = reload_error ? "not reloaded" : state;
    this.element.dataset.state = word;
    // What a session attached has no file to reload, and no row to switch.
    this.#detach.hidden = plugin.layer !== "session";
    for (const button of this.#changes) button.hidden = !this.#detach.hidden;
    this.#switch.textContent = state === "disabled" ? "Enable" : "Disable";
    fill(
      this.#summary,
      h("span.dot", { role: "img", "aria-label": word }),
      h("span.name.clip", {}, id),
      h("span.tools.clip", {}, ...(word === "active" ? chips(toolsOf(plugin)) : [word])),
    );
    fill(
      this.#facts,
      description && h("p", {}, description),
      error && h("pre.fault", {}, error),
      reload_error && h("pre.fault", {}, `The last save is not in use:\n${reload_error}`),
      state === "pending" && h("p", {}, `Waits for: ${waiting?.join(", ")}`),
      required && h("p", {}, "Required: while it is failed or pending, every tool call is denied."),
      h(
        "dl",
        {},
        ...fact("Rights", rightsOf(plugin), "none"),
        ...fact("Uses", plugin.inject, "nothing"),
        ...fact("Made", [...new Set(plugin.effects)], "nothing"),
      ),
    );
  }

  /** @param {string} verb */
  #change(verb) {
    return this.#attempt(rpc(`plugin/${verb}`, { id: this.plugin.id }).then((now) => this.update(now)));
  }

  /** A failure is told here, since the conversation may be out of sight. @param {Promise<unknown>} action */
  async #attempt(action) {
    this.#failure.textContent = "";
    await action.catch((error) => (this.#failure.textContent = error.message));
  }
}

byId("close-source").addEventListener("click", () => byId("source").close());
