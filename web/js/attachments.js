// The images that go with the next message: picked, pasted or dropped.

import { byId, fill, h, icon, picture } from "./dom.js";
import { notify } from "./session.js";

const TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const MAX_BYTES = 3.75 * 2 ** 20;
const picker = byId("files");

/** @type {import("./types.js").Image[]} */
export let images = [];

/** @param {typeof images} next */
export function setImages(next) {
  images = next;
  const thumbnail = (/** @type {(typeof images)[number]} */ image) => {
    const click = () => setImages(images.filter((other) => other !== image));
    return h("button", { click, "aria-label": "Remove this image" }, picture(image), icon("close"));
  };
  fill(byId("attachments"), ...images.map(thumbnail));
}

/** @param {File} file */
function attach(file) {
  const refuse = (/** @type {string} */ why) => notify("warning", `${file.name} is not attached: ${why}.`);
  if (!TYPES.includes(file.type))
    return refuse("it is no PNG, JPEG, GIF or WebP. Name other files with @PATH");
  if (file.size > MAX_BYTES) return refuse("an image is at most 3.75 MB. Scale it down");
  const reader = new FileReader();
  reader.onload = () =>
    setImages([...images, { media_type: file.type, data: `${reader.result}`.split(",")[1] }]);
  reader.onerror = () => refuse("it could not be read");
  reader.readAsDataURL(file);
}

/** @param {Event} event @param {FileList | undefined} files */
function receive(event, files) {
  if (!files?.length) return;
  event.preventDefault();
  [...files].forEach(attach);
}

picker.accept = TYPES.join(",");
picker.addEventListener("change", (/** @type {Event} */ event) => {
  receive(event, picker.files);
  picker.value = "";
});
byId("attach").addEventListener("click", () => picker.click());
addEventListener("paste", (event) => receive(event, event.clipboardData?.files));
addEventListener("drop", (event) => receive(event, event.dataTransfer?.files));
addEventListener(
  "dragover",
  (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault(),
);
