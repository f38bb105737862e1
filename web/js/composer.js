// The box that the user types in.

import { focusAsk } from "./asks.js";
import { images, setImages } from "./attachments.js";
import { command, isCommand } from "./commands.js";
import { handleKey } from "./completion.js";
import { byId } from "./dom.js";
import { send, takeQueued } from "./outbox.js";
import { showChat } from "./pages.js";
import { toEnd } from "./scroll.js";
import { request } from "./session.js";

const DRAFT = "draft";
const prompt = byId("prompt");
/** What was sent from this page, and how far back the arrow keys have gone in it. @type {string[]} */
const sent = [];
let recalled = 0;

/** @param {string} text */
function write(text) {
  prompt.value = text;
  prompt.focus();
  prompt.dispatchEvent(new Event("input"));
}

function fit() {
  prompt.style.height = "auto";
  prompt.style.height = `${prompt.scrollHeight}px`;
}

/** Puts messages that were not delivered back in the box. @param {import("./outbox.js").Draft[]} drafts */
function handBack(drafts) {
  write([...drafts.map((draft) => draft.text), prompt.value].filter(Boolean).join("\n"));
  setImages([...drafts.flatMap((draft) => draft.images), ...images]);
}

/** @param {"steer" | "queue"} deliver */
async function submit(deliver) {
  const draft = { text: prompt.value.trim(), images };
  if (!draft.text) return prompt.focus();
  recalled = sent.push(draft.text);
  write("");
  showChat();
  toEnd();
  if (isCommand(draft.text)) return command(draft.text);
  setImages([]);
  try {
    await send(draft, deliver);
  } catch (error) {
    handBack([draft]);
    throw error;
  }
}

async function stop() {
  prompt.focus();
  await request("session/cancel");
  const queued = takeQueued();
  if (queued.length) handBack(queued);
}

/** Only while the box is empty or holds a recalled message, so that no draft is lost. @param {number} step */
function recall(step) {
  if (!prompt.value) recalled = sent.length;
  const next = recalled + step;
  if (prompt.value !== (sent[recalled] ?? "") || next < 0 || next > sent.length) return false;
  recalled = next;
  prompt.value = sent[next] ?? "";
  fit();
  return true;
}

/** Returns whether the key was used. @param {KeyboardEvent} event */
function press(event) {
  const { key, shiftKey, altKey } = event;
  // Enter also ends a word in an input method.
  if (event.isComposing) return false;
  if (handleKey(event)) return true;
  if (key === "Tab" && shiftKey) return focusAsk();
  if (key === "ArrowUp" || key === "ArrowDown") return recall(key === "ArrowUp" ? -1 : 1);
  if (key === "Enter" && !shiftKey) submit(altKey ? "queue" : "steer");
  else if (key === "Escape" && !byId("stop").hidden) stop();
  else return false;
  return true;
}

prompt.addEventListener("keydown", (/** @type {KeyboardEvent} */ event) => {
  if (press(event)) event.preventDefault();
});
prompt.addEventListener("input", fit);
byId("send").addEventListener("click", () => submit("steer"));
byId("stop").addEventListener("click", stop);
addEventListener("resize", fit);
addEventListener("pagehide", () => sessionStorage.setItem(DRAFT, prompt.value));
prompt.value = sessionStorage.getItem(DRAFT) ?? "";
fit();
