// Messages that have been sent, until the agent takes them up.

import { byId } from "./dom.js";
import { on } from "./server.js";
import { loading, refresh, request } from "./session.js";
import { bubble, echo, said } from "./transcript.js";

/** @typedef {{ text: string, images: import("./types.js").Image[] }} Draft */
/** @typedef {Draft & { deliver: string, element: HTMLElement }} Entry */

/** @type {Entry[]} */
let waiting = [];

/** @param {Entry | undefined} entry */
function drop(entry) {
  entry?.element.remove();
  waiting = waiting.filter((other) => other !== entry);
}

/** @param {Draft} draft @param {"steer" | "queue"} deliver */
export async function send({ text, images }, deliver) {
  // A session that is still opening would clear the message from the screen.
  await loading;
  const entry = { text, images, deliver, element: bubble({ text, images }) };
  // The agent never takes up a command: a plugin runs it and prints what it gave.
  const isCommand = /^!(?!\[)/.test(text);
  if (isCommand) echo(text);
  else {
    waiting.push(entry);
    byId("unsent").append(entry.element);
  }
  try {
    const method = isCommand ? "session/typed" : "session/steer";
    await request(method, { text, deliver, images: images.length ? images : undefined });
  } catch (error) {
    drop(entry);
    throw error;
  }
  refresh();
}

/** Takes back what waited for a turn of its own, which a cancelled agent forgets. @returns {Draft[]} */
export function takeQueued() {
  const queued = waiting.filter(({ deliver }) => deliver === "queue");
  queued.forEach(drop);
  return queued;
}

/** Plugins may have added to the text, or rewritten it. @param {{ text: string, source?: string }} message */
function takenUp({ text, source }) {
  const entry = source ? undefined : (waiting.find((it) => text.startsWith(it.text)) ?? waiting[0]);
  drop(entry);
  said({ text, source, images: entry?.images });
}

on("live", (event) => {
  if (event.type === "turn_start" || event.type === "input") takenUp(event);
});
on("opened", () => waiting.forEach(drop));
