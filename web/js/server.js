// Requests to Wrench, and the notifications that it streams.

/** @typedef {(params: any, id: number) => unknown} Listener */

/** @type {Map<string, Listener[]>} */
const listeners = new Map();
const RECONNECT_MS = 2000;
let requests = 0;

/** Wrench did not answer at all, which the page says once and not for each request. */
export class Unreachable extends Error {}

/** @param {string} method @param {object} [params] @returns {Promise<any>} */
export async function rpc(method, params = {}) {
  // Half of a surrogate pair, as a cut emoji leaves, is not valid JSON text to the server.
  const body = JSON.stringify({ jsonrpc: "2.0", id: ++requests, method, params }, (_, value) =>
    typeof value === "string" ? value.toWellFormed() : value,
  );
  const headers = { "content-type": "application/json" };
  const response = await fetch("rpc", { method: "POST", headers, body }).catch(() => {
    throw new Unreachable("Wrench is out of reach.");
  });
  const answer = await response.json().catch(() => ({
    error: { message: `Wrench answered ${method} with HTTP ${response.status}.` },
  }));
  if (answer.error) throw new Error(answer.error.message);
  return answer.result;
}

/**
 * Listens to a notification, or to the page's own news:
 * - "connected" and "disconnected": the stream of notifications
 * - "opened": a session is on the screen. "state", "live" and "printed" are its state, events and output
 * - "look": the skin and the plugins' pages
 * - "pane": a side pane has opened
 * @param {string} method @param {Listener} listener
 */
export function on(method, listener) {
  listeners.set(method, [...(listeners.get(method) ?? []), listener]);
}

/** @param {string} method @param {any} [params] @param {number} [id] Its place in the stream. */
export function emit(method, params, id = 0) {
  for (const listener of listeners.get(method) ?? []) listener(params, id);
}

export function connect() {
  const stream = new EventSource("events");
  stream.onopen = () => emit("connected");
  stream.onmessage = ({ data, lastEventId }) => {
    const { method, params } = JSON.parse(data);
    emit(method, params, Number(lastEventId));
  };
  // The browser would retry by itself, but gives up for good after an error status.
  stream.onerror = () => {
    stream.close();
    emit("disconnected");
    setTimeout(connect, RECONNECT_MS);
  };
}

/**
 * Makes a burst of calls cost two runs at most: one now, and one after it for whatever came meanwhile.
 * @param {() => Promise<unknown>} task @returns {() => Promise<void>}
 */
export function coalesced(task) {
  let [running, wanted] = [false, false];
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      while (wanted) {
        wanted = false;
        await task();
      }
    } finally {
      running = false;
    }
  };
}
