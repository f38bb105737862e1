// The pages that plugins add. Their HTML is not trusted: it gets a frame in which no script runs.

import { byId, fill, h } from "./dom.js";
import { coalesced, on, rpc } from "./server.js";

const REFRESH_MS = 3000;
const [tabs, holder] = [byId("tabs"), byId("page")];

/** @type {{ name: string, title: string }[]} */
let pages = [];
/** The name of the page in view; null for the conversation. @type {string | null} */
let shown = null;
let drawn = "";

/** @param {string} html */
function framed(html) {
  const scheme = document.documentElement.dataset.scheme;
  const styles = ["theme", "page"].map((name) => `<link rel="stylesheet" href="css/${name}.css">`).join("");
  return `<!doctype html><html data-scheme="${scheme}"><meta charset="utf-8">${styles}<body>${html}`;
}

const refresh = coalesced(async () => {
  const page = pages.find(({ name }) => name === shown);
  if (!page || document.hidden) return;
  const outcome = await rpc("ui/page", { name: page.name }).then(framed, (error) => error);
  // A new frame starts at its top, so an unchanged page is left alone.
  if (page.name !== shown || `${outcome}` === drawn) return;
  drawn = `${outcome}`;
  if (outcome instanceof Error) return fill(holder, h("pre.fault", { role: "alert" }, outcome.message));
  // A frame with no origin may not load the styles from loopback.
  fill(holder, h("iframe", { sandbox: "allow-same-origin", title: page.title, srcdoc: outcome }));
});

/** @param {string | null} name */
function show(name) {
  if (name !== shown) {
    [shown, drawn] = [name, ""];
    fill(holder);
  }
  holder.hidden = name === null;
  byId("scroller").hidden = name !== null;
  [null, ...pages.map((page) => page.name)].forEach((it, at) => {
    tabs.children[at]?.setAttribute("aria-pressed", `${it === name}`);
  });
  refresh();
}

export const showChat = () => show(null);

on("look", (look) => {
  if (JSON.stringify(look.pages) !== JSON.stringify(pages)) {
    pages = look.pages;
    const all = [{ name: null, title: "Chat" }, ...pages];
    fill(tabs, ...all.map(({ name, title }) => h("button.quiet", { click: () => show(name) }, title)));
    tabs.hidden = !pages.length;
  }
  show(pages.some(({ name }) => name === shown) ? shown : null);
});
setInterval(refresh, REFRESH_MS);
