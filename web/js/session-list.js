// The list of this workspace's sessions.

import { arrange, byId, fill, h } from "./dom.js";
import { closeDrawers } from "./layout.js";
import { showChat } from "./pages.js";
import { coalesced, on, rpc } from "./server.js";
import { open, state } from "./session.js";

const LIMIT = 100;
const [list, search] = [byId("sessions"), byId("search")];
/** The sessions in which this page has seen a turn start, but not end. @type {Set<string>} */
const busy = new Set();
/** @type {Map<string, HTMLElement>} */
const rows = new Map();

/** @param {number} ms */
function when(ms) {
  const date = new Date(ms);
  return date.toDateString() === new Date().toDateString()
    ? date.toLocaleTimeString([], { timeStyle: "short" })
    : date.toLocaleDateString([], { month: "short", day: "numeric" });
}

function leave() {
  closeDrawers();
  showChat();
  byId("prompt").focus();
}

/** @param {import("./types.js").SessionInfo} session */
function row({ id, title, modified }) {
  const item = rows.get(id) ?? h("li", {}, h("a", { href: `#${id}`, click: leave }));
  rows.set(id, item);
  const link = item.firstElementChild;
  link.ariaCurrent = id === state?.session ? "page" : null;
  const mark = busy.has(id)
    ? h("span.pulse", { role: "img", "aria-label": "working" })
    : h("time", {}, when(modified));
  fill(link, h("span.grow.clip", { dir: "auto" }, title || "Untitled"), mark);
  return item;
}

/** What ends a list that is empty or cut short. @param {number} count @param {string | undefined} query */
function noteFor(count, query) {
  if (!count) return query ? "No session holds that." : "No sessions yet.";
  return count === LIMIT ? "Search to find older ones." : "";
}

const update = coalesced(async () => {
  const query = search.value.trim() || undefined;
  /** @type {import("./types.js").SessionInfo[]} */
  const sessions = await rpc("session/list", { query, limit: LIMIT });
  const note = noteFor(sessions.length, query);
  arrange(list, [...sessions.map(row), ...(note ? [h("li.empty", {}, note)] : [])]);
  const current = sessions.find(({ id }) => id === state?.session);
  const first = document.querySelector("#transcript .user:not(.command)")?.textContent?.slice(0, 200);
  byId("title").textContent = current?.title || first || "New session";
});

byId("new-session").addEventListener("click", () => {
  leave();
  history.pushState(null, "", "#");
  return open("");
});
search.addEventListener("input", update);
on("opened", update);
on("event", ({ type, session }) => {
  if (type === "turn_start") busy.add(session);
  else if (type === "turn_end") busy.delete(session);
  else return;
  if (!session.includes(".")) update();
});
on("connected", async () => {
  busy.clear();
  const { workspace, version } = await rpc("info");
  byId("workspace").textContent = workspace.split("/").pop();
  byId("workspace").title = `${workspace}\nWrench ${version}`;
});
