// Light and dark, and the variables that skins set.

import { byId } from "./dom.js";
import { coalesced, emit, on, rpc } from "./server.js";
import { notify } from "./session.js";

const COLOURS =
  `background surface sunken border text muted accent on-accent success warning error added removed
  keyword string comment number`.split(/\s+/);
/** All that a skin may set, and the property whose values each takes. None can move or cover anything. */
const VARIABLES = new Map([
  ...COLOURS.map((name) => /** @type {[string, string]} */ ([name, "color"])),
  ["font", "font-family"],
  ["mono", "font-family"],
  ["radius", "border-top-left-radius"],
]);
const [root, choice] = [document.documentElement, byId("scheme")];
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

/** @type {Record<string, any>} */
let look = { light: {}, dark: {}, pages: [] };
/** Each change would find the same faults again. */
const reported = new Set();

/** @param {string} name @param {string} value */
function faultOf(name, value) {
  const property = VARIABLES.get(name);
  if (!property) return `there is no such variable. There are: ${[...VARIABLES.keys()].join(", ")}`;
  return CSS.supports(property, value) ? "" : `"${value}" is no CSS ${property}`;
}

function apply() {
  const scheme = choice.value || (prefersDark.matches ? "dark" : "light");
  root.dataset.scheme = scheme;
  for (const name of VARIABLES.keys()) root.style.removeProperty(`--${name}`);
  for (const [name, value] of Object.entries(look[scheme] ?? {})) {
    const fault = faultOf(name, value);
    if (!fault) root.style.setProperty(`--${name}`, value);
    else if (!reported.has(name + fault)) notify("warning", `The skin's \`${name}\` is left out: ${fault}.`);
    reported.add(name + fault);
  }
  emit("look", look);
}

const update = coalesced(async () => {
  look = await rpc("ui/look");
  apply();
});

choice.value = localStorage.getItem("scheme") ?? "";
choice.addEventListener("change", () => {
  localStorage.setItem("scheme", choice.value);
  apply();
});
prefersDark.addEventListener("change", apply);
on("connected", update);
on("opened", update);
on("changed", update);
apply();
