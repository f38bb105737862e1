// What surrounds the box: mode, permissions, model, the status line, and whether a turn runs.

import { command, isCommandRunning } from "./commands.js";
import { byId, fill, h } from "./dom.js";
import { coalesced, on } from "./server.js";
import { request, set, state } from "./session.js";

const [mode, permissions] = [byId("mode"), byId("permissions")];

/** @param {import("./types.js").State} now */
function show(now) {
  mode.value = now.mode ?? "";
  permissions.value = permissions.dataset.value = now.permissions;
  byId("model").textContent = [now.model ?? "Choose a model", now.effort].filter(Boolean).join(" · ");
  byId("status").textContent = now.status.trim();
  byId("problem").textContent = now.problem;
  byId("problem").hidden = !now.problem;
  byId("stop").hidden = byId("activity").hidden = !now.busy && !isCommandRunning();
  byId("prompt").placeholder = now.busy ? "Steer the running turn" : "Message Wrench";
}

const listModes = coalesced(async () => {
  const modes = await request("mode/list");
  const option = (/** @type {any} */ { name, description }) =>
    h("option", { value: name, title: description }, `Mode: ${name}`);
  fill(mode, h("option", { value: "" }, "No mode"), ...modes.map(option));
  mode.value = state?.mode ?? "";
});

mode.addEventListener("change", () => set({ mode: mode.value }));
permissions.addEventListener("change", () => set({ permissions: permissions.value }));
byId("model").addEventListener("click", () => command("/model"));
on("state", show);
on("opened", listModes);
on("changed", listModes);
