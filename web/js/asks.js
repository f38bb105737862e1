// Approvals, questions and pickers that wait for the user. A key meant for a message must not answer one, so only a
// picker ever takes the focus, and only while nothing is being written.

import { byId, h } from "./dom.js";
import { closeDrawers } from "./layout.js";
import { Picker } from "./picker.js";
import { on, rpc } from "./server.js";
import { isHere, whenLoaded } from "./session.js";

/** The key, and the label, of each answer. */
const ANSWERS = {
  once: ["y", "Allow once"],
  session: ["s", "Allow for this session"],
  always: ["a", "Always allow"],
  no: ["n", "Refuse"],
};

/** @type {Map<string | number, { session: string | null, element: HTMLElement }>} */
const waiting = new Map();

/** @param {string} label @param {string} key @param {() => unknown} act */
function button(label, key, act) {
  // The second half of a double click would land on whatever is asked next.
  const click = (/** @type {MouseEvent} */ event) => event.detail < 2 && act();
  const attributes = { click, "aria-keyshortcuts": key || null };
  return h("button", attributes, label, key && h("kbd", { "aria-hidden": "true" }, key));
}

/** @param {string} label @param {(text: string) => unknown} act */
function field(label, act) {
  const keydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.key === "Enter" && !event.isComposing && input.value.trim()) act(input.value.trim());
  };
  const input = h("input", { placeholder: label, "aria-label": label, enterkeyhint: "send", keydown });
  return input;
}

/** Every character is shown, in order; a diff only gains colours. @param {import("./types.js").Approval} approval */
function detailOf({ kind, detail }) {
  const block = h("pre", { tabindex: 0 });
  const isDiff = kind === "write" || (kind === "tool" && detail.startsWith("--- "));
  for (const line of isDiff ? detail.split(/(?<=\n)/) : [detail]) {
    block.append(h("span", { "data-sign": isDiff && line[0] }, line));
  }
  // Blank lines could push the end of a command out of sight, and some systems draw no scroll bar.
  const warning = h("p.overflow", { hidden: true }, "There is more than fits: scroll to read it all.");
  new ResizeObserver(() => (warning.hidden = block.scrollHeight <= block.clientHeight + 1)).observe(block);
  return h("div", {}, block, warning);
}

/** @param {import("./types.js").Approval} approval */
function drawApproval(approval) {
  const { id, kind, title, reason, detail, answers, prefix } = approval;
  const send = (/** @type {object} */ answer) => rpc("approval/answer", { id, ...answer });
  return h(
    "section.ask.approval",
    { "aria-label": "Approval" },
    h("p.kind", {}, "Approval needed"),
    h("h2", {}, title),
    reason && h("p.reason", {}, reason),
    detail && detailOf(approval),
    h(
      "div.answers",
      {},
      ...answers.map((answer) => button(ANSWERS[answer][1], ANSWERS[answer][0], () => send({ answer }))),
      kind !== "trust" && field("Or say what to do instead", (message) => send({ answer: "no", message })),
    ),
    prefix &&
      h(
        "div.answers",
        {},
        button(`Allow any “${prefix}” for this session`, "", () => send({ answer: "session", prefix: true })),
        button(`Always allow any “${prefix}”`, "", () => send({ answer: "always", prefix: true })),
      ),
  );
}

/** @param {import("./types.js").Question} question */
function drawQuestion({ id, text, choices }) {
  const send = (/** @type {string | undefined} */ text) => rpc("question/answer", { id, text });
  return h(
    "section.ask.question",
    { "aria-label": "Question" },
    h("p.kind", {}, "Question"),
    h("h2", { dir: "auto" }, text),
    h("div.choices", {}, ...choices.map((it, at) => button(it, at < 9 ? `${at + 1}` : "", () => send(it)))),
    h(
      "div.answers",
      {},
      field("Type an answer", send),
      button("Decline", "n", () => send(undefined)),
    ),
  );
}

/** @param {any} event */
function shortcut({ key, target, currentTarget, repeat, ctrlKey, metaKey, altKey }) {
  if (key === "Escape") return byId("prompt").focus();
  if (repeat || ctrlKey || metaKey || altKey || target.matches("input")) return;
  currentTarget.querySelector(`[aria-keyshortcuts="${CSS.escape(key)}"]`)?.click();
}

function label() {
  document.title = waiting.size ? "● Wrench is asking" : "Wrench";
  for (const { session, element } of waiting.values()) {
    element.querySelector(".elsewhere")?.remove();
    const link = h("a.elsewhere", { href: `#${session?.split(".")[0]}` }, "From another session");
    if (!isHere(session)) element.querySelector(".kind")?.append(link);
  }
}

/** @param {{ id: string | number, session: string | null }} ask @param {HTMLElement} element */
function add({ id, session }, element) {
  if (waiting.has(id)) return;
  element.tabIndex = -1;
  element.addEventListener("keydown", shortcut);
  element.querySelector(".kind")?.append(h("span.hint", {}, "Shift+Tab to answer by key"));
  waiting.set(id, { session, element });
  // A picker is tall, and must not push an approval out of sight.
  const next = element.matches(".picker") ? null : byId("asks").querySelector(".picker");
  byId("asks").insertBefore(element, next);
  if (next) byId("asks").scrollTop = 0;
  byId("source").close();
  closeDrawers();
  label();
}

/** @param {import("./types.js").Pick} pick */
function addPicker(pick) {
  if (waiting.has(pick.id)) return;
  const picker = new Picker(pick);
  add(pick, picker.element);
  picker.element.addEventListener("focus", () => picker.filter.focus());
  picker.start();
  whenLoaded(() => {
    /** @type {any} */
    const active = document.activeElement;
    const isWriting = active.matches("input, textarea") && active.value !== "";
    if (isHere(pick.session) && !isWriting && !active.closest(".ask")) picker.filter.focus();
  });
}

/** @param {string | number} id */
function remove(id) {
  const element = waiting.get(id)?.element;
  if (element?.contains(document.activeElement)) byId("prompt").focus();
  element?.remove();
  waiting.delete(id);
  label();
}

/** Returns whether anything waits. */
export function focusAsk() {
  byId("asks").firstElementChild?.focus();
  return waiting.size > 0;
}

on("approval", (approval) => add(approval, drawApproval(approval)));
on("question", (question) => add(question, drawQuestion(question)));
on("pick", addPicker);
on("settled", ({ id }) => remove(id));
on("opened", label);
// The next stream repeats those that still wait.
on("disconnected", () => [...waiting.keys()].forEach(remove));
