// The conversation, drawn from logged messages and from live events.

import { Card } from "./card.js";
import { byId, h, picture, speak } from "./dom.js";
import { diff, output } from "./listing.js";
import { prose, render } from "./markdown.js";

const LONG_MESSAGE = 1500;
const list = byId("transcript");

/** Calls that have no result yet. @type {Map<string, Card>} */
const running = new Map();
/** What the model is saying now. @type {{ text: string, element: HTMLElement } | null} */
let reply = null;
/** @type {HTMLElement | null} */
let thought = null;

/** @param {HTMLElement} element */
function add(element) {
  list.append(element);
  return element;
}

/** @param {string} title @param {string} text */
const aside = (title, text) =>
  h("details.aside", {}, h("summary", {}, title), h("div", { dir: "auto" }, text));

/** @param {{ text: string, source?: string, images?: import("./types.js").Image[] }} message */
export function bubble({ text, source, images = [] }) {
  if (source) return aside(`Added by ${source}`, text);
  const words = text.length > LONG_MESSAGE ? output(text) : text;
  return h("div.user", { dir: "auto" }, words, ...images.map(picture));
}

/** @param {Parameters<typeof bubble>[0]} message */
export const said = (message) => add(bubble(message));

/** @param {import("./types.js").Level} level @param {string} text */
export function notice(level, text) {
  add(h("p.notice", { "data-level": level, role: level === "error" && "alert" }, text));
}

/** @param {string} line */
export const echo = (line) => add(h("div.user.command", {}, line));

/** @param {{ format: string, text: string }} printed */
export function print({ format, text }) {
  const last = list.lastElementChild;
  // A command may print line by line, and its lines belong together.
  if (format === "text" && last?.matches("pre.printed")) last.append(`\n${text}`);
  else if (format === "text") add(h("pre.printed", {}, text));
  else add(h("div.printed", {}, format === "diff" ? diff(text) : prose(text)));
}

/** @param {import("./types.js").Call} call */
function called(call) {
  // After a reload, the logged reply and the live events both name the call.
  if (running.has(call.id)) return;
  const card = new Card(call);
  running.set(call.id, card);
  (running.get(call.parent ?? "")?.children ?? list).append(card.element);
}

/** @param {import("./types.js").Result} result */
function returned(result) {
  const card = running.get(result.id);
  running.delete(result.id);
  const { caller = "model", parent } = card?.call ?? {};
  // A plugin that calls a tool for the user, as `!` does, shows the result itself.
  if (caller !== "model" && !parent) card?.element.remove();
  else card?.finish(result);
}

function endThought() {
  if (thought?.classList.contains("live")) {
    thought.classList.remove("live");
    thought.removeAttribute("open");
  }
}

function endReply() {
  endThought();
  reply = thought = null;
}

/** @type {Record<string, (event: any) => void>} */
const EVENTS = {
  step: endReply,
  reasoning({ delta }) {
    if (!thought) {
      thought = add(aside("Reasoning", ""));
      thought.classList.add("live");
      thought.setAttribute("open", "");
    }
    thought.lastElementChild?.append(delta);
  },
  text({ delta }) {
    endThought();
    reply ??= { text: "", element: add(prose("")) };
    reply.text += delta;
    render(reply.element, reply.text);
  },
  retry({ attempt, delay, error }) {
    reply?.element.remove();
    thought?.remove();
    endReply();
    notice("warning", `${error}\nTrying again in ${Math.ceil(delay / 1000)} s (attempt ${attempt}).`);
  },
  message({ text }) {
    // Unlike the pieces, the whole has its secrets masked even where one fell across two of them.
    if (reply) render(reply.element, text);
    else if (text.trim()) add(prose(text));
    endReply();
  },
  tool_call: called,
  tool_progress: ({ id, text }) => running.get(id)?.progress(text),
  tool_output: ({ id, text }) => running.get(id)?.print(text),
  tool_result: returned,
  turn_end({ status, text, error }) {
    endReply();
    for (const [id, { call }] of running)
      returned({ id, name: call.name, text: "Interrupted.", error: true });
    if (status === "done") speak(text);
    else if (status === "cancelled") notice("warning", "Interrupted.");
    else if (status === "stopped") notice("warning", `Stopped: ${error}`);
    else notice("error", error);
  },
};

/** @param {import("./types.js").AgentEvent} event */
export const follow = (event) => EVENTS[event.type]?.(event);

/** @param {import("./types.js").Message[]} messages */
export function redraw(messages) {
  endReply();
  running.clear();
  list.replaceChildren();
  for (const message of messages) {
    if (message.role === "user") said(message);
    else if (message.role === "tool") returned(message);
    else {
      if (message.reasoning) add(aside("Reasoning", message.reasoning));
      if (message.text.trim()) add(prose(message.text));
      message.calls?.forEach(called);
    }
  }
}
