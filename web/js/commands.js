// Running slash commands.

import { on } from "./server.js";
import { open, refresh, request, state, whenLoaded } from "./session.js";
import { echo, print } from "./transcript.js";

let running = 0;
/** For each command under way, what it has printed, which is in no log. @type {Set<any[]>} */
const outputs = new Set();

/** A path such as /etc/hosts is no command. @param {string} text */
export const isCommand = (text) => /^\/[^\s/]*(\s|$)/.test(text);

export const isCommandRunning = () => running > 0;

/** The log numbers of the messages that the model sees. @returns {Promise<number[]>} */
async function visible() {
  const { messages } = await request("session/read");
  return messages.map((/** @type {any} */ { seq }) => seq);
}

/** @param {string} line */
async function execute(line) {
  running++;
  refresh();
  await request("session/command", { line }).finally(() => {
    running--;
    refresh();
  });
}

/** Draws history afresh, and then the command again. @param {string} session @param {string} line @param {any[]} printed */
function redraw(session, line, printed) {
  const opened = open(session);
  whenLoaded(() => {
    echo(line);
    printed.splice(0).forEach(print);
  });
  return opened;
}

/** Runs a command, and redraws if it took some history back, as /rewind does. @param {string} line */
export async function command(line) {
  const before = await visible();
  const session = state?.session ?? "";
  /** @type {any[]} */
  const printed = [];
  echo(line);
  outputs.add(printed);
  try {
    await execute(line);
    const after = await visible();
    const isIntact = before.every((seq, at) => after[at] === seq);
    if (!isIntact && session === state?.session) await redraw(session, line, printed);
  } finally {
    outputs.delete(printed);
  }
}

on("printed", (it) => outputs.forEach((printed) => printed.push(it)));
