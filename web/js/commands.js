// Running slash commands.

import { on } from "./server.js";
import { open, refresh, request, state, whenLoaded } from "./session.js";
import { echo, print } from "./transcript.js";

let running = 0;
/** For each command under way, what it has printed, which is in no log. @type {Set<any[]>} */
const outputs = new Set();
/** A command whose picker is here, but which this page did not send. @type {{ session: string, printed: any[] } | null} */
let adopted = null;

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
    if (line) echo(line);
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

/** A picker may be that of a command from before a reload, or from another tab. @param {string} session */
function adopt(session) {
  if (!running && session === state?.session) adopted ??= { session, printed: [] };
}

/** The history that an adopted command began with is not known, so it is always redrawn. @param {string} session */
function ended(session) {
  if (session !== state?.session) return;
  if (session === adopted?.session) redraw(session, "", adopted.printed);
  else refresh();
  adopted = null;
}

on("printed", (it) => {
  for (const printed of outputs) printed.push(it);
  adopted?.printed.push(it);
});
on("pick", ({ session }) => whenLoaded(() => adopt(session)));
on("command_end", ({ session }) => whenLoaded(() => ended(session)));
on("opened", (session) => {
  if (session !== adopted?.session) adopted = null;
});
// A picker that a tool opened has no command to end.
on("live", ({ type }) => {
  if (type === "turn_end") adopted = null;
});
