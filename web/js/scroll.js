// Keeps the end of the conversation in view, unless the reader has scrolled away from it.

import { byId } from "./dom.js";
import { on } from "./server.js";

const NEAR = 24;
const [scroller, button] = [byId("scroller"), byId("to-end")];
let [follows, lastTop] = [true, 0];

const isAtEnd = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR;

function settle() {
  if (follows) scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
  button.hidden = isAtEnd();
}

export function toEnd() {
  follows = true;
  settle();
}

scroller.addEventListener("scroll", () => {
  // Content that grows also leaves the end behind, so only a move upwards counts as leaving.
  follows = isAtEnd() || (follows && scroller.scrollTop >= lastTop);
  lastTop = scroller.scrollTop;
  button.hidden = follows;
});
// Whoever opens a card wants to read it from its top.
scroller.addEventListener("click", (/** @type {any} */ { target }) => {
  if (target.closest("details:not([open]) > summary, .more")) follows = false;
});
button.addEventListener("click", toEnd);
on("opened", toEnd);

const sizes = new ResizeObserver(settle);
sizes.observe(scroller);
sizes.observe(byId("column"));
