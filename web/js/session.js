// The session on the screen: opening it, and passing on what concerns it.

import { coalesced, emit, on, rpc, Unreachable } from "./server.js";
import * as transcript from "./transcript.js";

/** @typedef {import("./types.js").State} State */

/** @type {State | null} */
export let state = null;
/** The last event that the history on the screen holds already. */
let cursor = 0;
/** What arrives while a session loads is drawn after it. @type {(() => void)[] | null} */
let held = [];
let openings = 0;
/** @type {Promise<void>} */
export let loading = new Promise((loaded) => on("opened", () => loaded()));
/** A command that turns to another session says its last words in the one that it left. */
let left = "";

/** @param {() => void} draw */
export const whenLoaded = (draw) => (held ? held.push(draw) : draw());

/** @param {import("./types.js").Level} level @param {string} text */
export const notify = (level, text) => whenLoaded(() => transcript.notice(level, text));

/** Whether that is the session on the screen, a subagent of it, or none. @param {string | null} session */
export const isHere = (session) => !session || session.split(".")[0] === state?.session;

/** Whether that session's notices and output belong on the screen. @param {string | null} session */
const isSpeakingHere = (session) => isHere(session) || session === left;

/** A request about the session on the screen. @param {string} method @param {object} [params] */
export async function request(method, params = {}) {
  await loading;
  return rpc(method, { session: state?.session, ...params });
}

/** @param {State} next */
function become(next) {
  state = next;
  emit("state", next);
}

export const refresh = coalesced(async () => {
  const next = await request("session/state");
  if (next.session === state?.session) become(next);
});

/** @param {{ mode?: string, permissions?: string }} settings */
export const set = (settings) => request("session/set", settings).finally(refresh);

/** @param {string} id @returns {Promise<State>} */
async function start(id) {
  if (!id) return rpc("session/new");
  return rpc("session/resume", { session: id }).catch((error) => {
    if (error instanceof Unreachable) throw error;
    notify("error", `That session could not be opened: ${error.message}`);
    return state ? rpc("session/resume", { session: state.session }) : rpc("session/new");
  });
}

/** @param {string} id */
async function load(id) {
  const opening = ++openings;
  held ??= [];
  try {
    const next = await start(id);
    const read = await rpc("session/read", { session: next.session });
    if (opening !== openings) return;
    cursor = read.cursor;
    history.replaceState(null, "", `#${next.session}`);
    transcript.redraw(read.messages);
    become(next);
    emit("opened", next.session);
    for (const event of read.live) emit("live", event);
  } finally {
    if (opening === openings) release();
  }
}

function release() {
  const draws = held ?? [];
  held = null;
  for (const draw of draws) draw();
}

/** Shows that session, or a new one for "". @param {string} id */
export async function open(id) {
  const loaded = load(id);
  loading = loaded.catch(() => {});
  await loaded;
  // A turn may have begun or ended between the state and the history.
  await refresh();
}

on("live", transcript.follow);
on("printed", transcript.print);
on("event", (event, id) =>
  whenLoaded(() => {
    if (event.session === state?.session && id > cursor) emit("live", event);
  }),
);
on("notice", ({ session, level, text }) =>
  whenLoaded(() => {
    if (isSpeakingHere(session)) transcript.notice(level, text);
  }),
);
on("output", (printed) =>
  whenLoaded(() => {
    if (isSpeakingHere(printed.session)) emit("printed", printed);
  }),
);
on("focus", ({ session, from }) => {
  if (from !== state?.session) return;
  left = from;
  history.pushState(null, "", `#${session}`);
  open(session);
});
on("live", ({ type }) => ["turn_start", "step", "message", "turn_end"].includes(type) && refresh());
on("changed", refresh);
on("connected", () => open(location.hash.slice(1)));
addEventListener("hashchange", () => open(location.hash.slice(1)));
