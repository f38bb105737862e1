// The box that the user types in.

import { focusAsk } from "./asks.js";
import { images, setImages } from "./attachments.js";
import { handleKey, isCommand } from "./completion.js";
import { byId } from "./dom.js";
import { send } from "./outbox.js";
import { showChat } from "./pages.js";
import { toEnd } from "./scroll.js";
import { command, request } from "./session.js";

const DRAFT = "draft";
const prompt = byId("prompt");
/** What was sent from this page, and how far back the arrow keys have gone in it. @type {string[]} */
const sent = [];
let recalled = 0;

/** @param {string} text */
export function write(text) {
  prompt.value = text;
  prompt.focus();
  prompt.dispatchEvent(new Event("input"));
}

function fit() {
  prompt.style.height = "auto";
  prompt.style.height = `${prompt.scrollHeight}px`;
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
    write([draft.text, prompt.value].filter(Boolean).join("\n"));
    setImages([...draft.images, ...images]);
    throw error;
  }
}

/** Only while the box is empty or holds a recalled message, so that no draft is lost. @param {number} step */
function recall(step) {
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
  else if (key === "Escape" && !byId("stop").hidden) request("session/cancel");
  else return false;
  return true;
}

prompt.addEventListener("keydown", (/** @type {KeyboardEvent} */ event) => {
  if (press(event)) event.preventDefault();
});
prompt.addEventListener("input", fit);
byId("send").addEventListener("click", () => submit("steer"));
byId("stop").addEventListener("click", () => {
  prompt.focus();
  return request("session/cancel");
});
addEventListener("resize", fit);
addEventListener("pagehide", () => sessionStorage.setItem(DRAFT, prompt.value));
prompt.value = sessionStorage.getItem(DRAFT) ?? "";
fit();
