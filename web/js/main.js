// Each module draws one part of the page, and listens for what concerns it.

import "./composer.js";
import "./look.js";
import "./panels.js";
import "./plugins.js";
import "./session-list.js";
import "./settings.js";

import { byId } from "./dom.js";
import { connect, on, Unreachable } from "./server.js";
import { notify } from "./session.js";

// Whatever request fails with nobody to catch it is told in the conversation.
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  if (!(event.reason instanceof Unreachable)) notify("error", event.reason?.message ?? `${event.reason}`);
});
on("connected", () => (byId("offline").hidden = true));
on("disconnected", () => (byId("offline").hidden = false));
connect();
