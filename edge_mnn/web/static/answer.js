// The box that an answer is typed in. Enter saves, Shift+Enter starts a new line.

import { find, onClick } from "./page.js";

export const box = find("#text");

export function setText(text) {
  box.value = text;
  box.rows = Math.min(text.split("\n").length, 8);
}

function type(text, start, end) {
  box.setRangeText(text, start, end, "end");
  box.focus({ preventScroll: true });
  box.dispatchEvent(new Event("input", { bubbles: true }));
}

box.addEventListener("input", () => {
  setText(box.value);
  find("#question").hidden = true;
});

box.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey) return;
  event.preventDefault();
  if (!event.repeat) box.form.requestSubmit(); // a held key must not accept the whole queue
});

onClick("[data-key]", (button) => type(button.dataset.key, box.selectionStart, box.selectionEnd));
onClick("[data-offer]", (button) => type(button.dataset.offer, 0, box.value.length));
if (!find("#task")) onClick("[data-skip]", () => location.reload());

setText(box.value);
