// The two side panes: columns where there is room, and drawers where there is not.

import { byId } from "./dom.js";
import { emit } from "./server.js";

/** @param {string} name @param {string} width The least at which it is a column; layout.css has the same. */
function pane(name, width) {
  const [element, toggle, room] = [byId(name), byId(`toggle-${name}`), matchMedia(`(min-width: ${width})`)];
  const self = {
    isOpen: () => !element.hidden,
    isDrawer: () => !room.matches,
    /** @param {boolean} open */
    set(open) {
      if (!open && element.contains(document.activeElement)) {
        byId("main").inert = false;
        toggle.focus();
      }
      element.hidden = !open;
      toggle.ariaExpanded = `${open}`;
      if (room.matches) localStorage.setItem(name, `${open}`);
      cover();
      if (open) emit("pane", name);
    },
    toggle() {
      if (self.isDrawer() && !self.isOpen()) closeDrawers();
      self.set(!self.isOpen());
      if (self.isOpen() && self.isDrawer()) byId(`close-${name}`).focus();
    },
    restore: () => self.set(room.matches && localStorage.getItem(name) !== "false"),
  };
  toggle.addEventListener("click", self.toggle);
  byId(`close-${name}`).addEventListener("click", () => self.set(false));
  room.addEventListener("change", self.restore);
  return self;
}

const sidebar = pane("sidebar", "860px");
export const panel = pane("panel", "1180px");

const drawers = () => [sidebar, panel].filter((it) => it.isDrawer() && it.isOpen());

/** What a drawer covers is out of the keyboard's reach too. */
function cover() {
  const isCovered = drawers().length > 0;
  byId("scrim").hidden = !isCovered;
  byId("main").inert = isCovered;
}

export function closeDrawers() {
  for (const drawer of drawers()) drawer.set(false);
}

addEventListener("keydown", (event) => {
  const chord = (event.ctrlKey || event.metaKey) && event.key;
  if (event.key === "Escape" && !event.defaultPrevented && !byId("source").open) {
    closeDrawers();
    byId("prompt").focus();
  } else if (chord === "k") {
    event.preventDefault();
    if (!sidebar.isOpen()) sidebar.toggle();
    byId("search").focus();
  } else if (chord === ".") {
    event.preventDefault();
    if (!panel.isOpen()) panel.toggle();
    byId("filter").focus();
  }
});
byId("scrim").addEventListener("click", closeDrawers);
sidebar.restore();
panel.restore();
