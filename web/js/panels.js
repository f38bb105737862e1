// The panels that plugins draw above and below the box. Wrench sends them whenever they change.

import { byId, fill, h } from "./dom.js";
import { coalesced, on, rpc } from "./server.js";
import { state } from "./session.js";
import { columnsOf, drawLines } from "./styled.js";

/** @typedef {{ name: string, place: string, lines: import("./types.js").Line[] }} Panel */

const PLACES = ["above", "below"];
/** This page's number with Wrench. @type {number | null} */
let client = null;
/** What was last asked for. */
let watched = "";
/** The last that Wrench sent. @type {{ session: string, panels: Panel[] } | null} */
let latest = null;

/** @param {Panel} panel */
const drawPanel = ({ name, lines }) => h("section", { "aria-label": name }, ...drawLines(lines));

function draw() {
  const panels = latest && latest.session === state?.session ? latest.panels : [];
  for (const place of PLACES) fill(byId(place), ...panels.filter((it) => it.place === place).map(drawPanel));
}

const watch = coalesced(async () => {
  if (client === null || !state) return;
  const wanted = { client, session: state.session, width: columnsOf(byId("above")) };
  if (JSON.stringify(wanted) === watched) return;
  watched = JSON.stringify(wanted);
  await rpc("panel/watch", wanted);
});

on("joined", (joined) => {
  client = joined.client;
  watch();
});
on("disconnected", () => {
  client = latest = null;
  draw();
});
on("opened", () => {
  draw();
  watch();
});
on("panels", (sent) => {
  latest = sent;
  draw();
});
// The ruler changes with a skin's font.
const sizes = new ResizeObserver(watch);
sizes.observe(byId("above"));
sizes.observe(byId("ruler"));
