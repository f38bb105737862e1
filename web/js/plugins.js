// The plugin panel, which follows every change.

import { arrange, byId, h, speak } from "./dom.js";
import { panel } from "./layout.js";
import { PluginRow, toolsOf } from "./plugin-row.js";
import { coalesced, on, rpc } from "./server.js";

/** The layers that come before the shipped bundles, since they are the ones that change. */
const LAYERS = new Map([
  ["session", "Forged by the agent"],
  ["project", "Project"],
  ["home", "Yours"],
  ["command line", "Command line"],
]);
const [filter, news] = [byId("filter"), byId("news")];

/** @type {Map<string, PluginRow>} */
let rows = new Map();
/** @type {Map<string, HTMLElement>} */
const headings = new Map();
const invitation = h("p.empty", {}, "None yet. Ask for a tool, and it appears here.");

/** @param {string} layer */
function heading(layer) {
  if (!headings.has(layer)) headings.set(layer, h("h2", {}, LAYERS.get(layer) ?? layer));
  return /** @type {HTMLElement} */ (headings.get(layer));
}

function draw() {
  const wanted = filter.value.trim().toLowerCase();
  const shown = [...rows.values()].filter(({ plugin: { id, state, description, effects } }) =>
    [id, state, description, ...effects].join(" ").toLowerCase().includes(wanted),
  );
  const groups = [...new Set([...LAYERS.keys(), ...shown.map((row) => row.plugin.layer)])].flatMap(
    (layer) => {
      const members = shown.filter((row) => row.plugin.layer === layer).map((row) => row.element);
      if (!members.length && layer === "session" && !wanted) members.push(invitation);
      return members.length ? [heading(layer), ...members] : [];
    },
  );
  arrange(byId("plugins"), groups.length ? groups : [h("p.empty", {}, "No plugin matches.")]);
}

/** @param {PluginRow} row */
function welcome({ plugin, element }) {
  const tools = toolsOf(plugin);
  speak(`New plugin: ${plugin.id}${tools.length ? `, with ${tools.join(", ")}` : ""}`);
  element.open = true;
  element.classList.add("fresh");
  element.addEventListener("animationend", () => element.classList.remove("fresh"));
  if (panel.isOpen()) element.scrollIntoView({ block: "nearest" });
  else Object.assign(news, { hidden: false, textContent: "new" });
}

const update = coalesced(async () => {
  /** @type {import("./types.js").Plugin[]} */
  const plugins = await rpc("plugin/list");
  const known = rows;
  rows = new Map(plugins.map((plugin) => [plugin.id, known.get(plugin.id) ?? new PluginRow(plugin)]));
  for (const plugin of plugins) rows.get(plugin.id)?.update(plugin);
  const counts = ["active", "failed", "pending", "disabled"]
    .map((state) => [plugins.filter((it) => it.state === state).length, state])
    .filter(([count]) => count);
  byId("tally").textContent = counts.map((count) => count.join(" ")).join(" · ");
  draw();
  if (known.size) rows.forEach((row, id) => known.has(id) || welcome(row));
});

filter.addEventListener("input", draw);
on("pane", (name) => name === "panel" && (news.hidden = true));
on("connected", update);
on("opened", update);
on("changed", update);
