// The list that completes a slash command and its arguments.

import { isCommand } from "./commands.js";
import { byId, fill, h } from "./dom.js";
import { coalesced } from "./server.js";
import { request } from "./session.js";

/** @typedef {{ word: string, line: string, usage?: string, description?: string }} Option */

const [prompt, list] = [byId("prompt"), byId("completions")];
/** @type {Option[]} */
let options = [];
/** None is chosen at first, so that Enter sends what was typed. */
let chosen = -1;

/** @param {string} line @returns {Promise<Option[]>} */
async function optionsFor(line) {
  if (!isCommand(line) || line.includes("\n")) return [];
  if (line.includes(" ")) {
    const words = await request("command/complete", { line });
    return words.map((/** @type {string} */ word) => ({ word, line: line.replace(/\S*$/, () => word) }));
  }
  const commands = await request("command/list");
  return commands
    .map((/** @type {any} */ it) => ({ ...it, word: `/${it.name}`, line: `/${it.name} ` }))
    .filter((/** @type {Option} */ { word }) => word.startsWith(line));
}

/** @param {Option[]} next @param {number} [at] */
function show(next, at = -1) {
  [options, chosen] = [next, at];
  const row = (/** @type {Option} */ option, /** @type {number} */ index) =>
    h(
      "li",
      {
        id: `option-${index}`,
        role: "option",
        "aria-selected": `${index === at}`,
        click: () => accept(option),
      },
      h("code", {}, option.word, option.usage && h("span.usage", {}, ` ${option.usage}`)),
      h("span.clip", {}, option.description),
    );
  fill(list, ...options.map(row));
  list.hidden = !options.length;
  if (at < 0) prompt.removeAttribute("aria-activedescendant");
  else prompt.setAttribute("aria-activedescendant", `option-${at}`);
  list.children[at]?.scrollIntoView({ block: "nearest" });
}

/** @param {Option} option */
function accept({ line }) {
  prompt.value = line;
  show([]);
  prompt.dispatchEvent(new Event("input"));
}

const update = coalesced(async () => {
  const line = prompt.value;
  // A command whose completer fails can still be typed out, and then says what is wrong.
  const found = await optionsFor(line).catch(() => []);
  if (line === prompt.value && document.activeElement === prompt)
    show(found.filter((it) => it.line !== line));
});

/** Returns whether the key was the list's. @param {KeyboardEvent} event */
export function handleKey({ key, shiftKey }) {
  if (!options.length || shiftKey) return false;
  if (key === "ArrowDown") show(options, (chosen + 1) % options.length);
  else if (key === "ArrowUp") show(options, (chosen < 1 ? options.length : chosen) - 1);
  else if (key === "Tab" || (key === "Enter" && chosen >= 0)) accept(options[Math.max(chosen, 0)]);
  else if (key === "Escape") show([]);
  else return false;
  return true;
}

prompt.addEventListener("input", () => (isCommand(prompt.value) ? update() : show([])));
prompt.addEventListener("blur", () => show([]));
// A press on the list would take the focus from the prompt, and close the list before the click.
list.addEventListener("mousedown", (/** @type {Event} */ event) => event.preventDefault());
