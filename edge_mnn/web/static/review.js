// The review queue by keyboard: Enter saves what is in the box, and the next reading takes its place.

import { visit } from "./page.js";

const form = document.querySelector("#answer");
const box = document.querySelector("#text");
const task = document.querySelector("#task");
let busy = false;

/** Put the guess in the box, selected, so that typing replaces it. */
function present() {
  const { action, text } = document.querySelector("#shown").dataset;
  task.hidden = !action;
  if (!action) return;
  form.action = action;
  box.value = text;
  box.focus({ preventScroll: true });
  box.select();
}

async function go(url, body) {
  if (busy) return; // or a second Enter would answer for a picture that nobody has seen
  busy = true;
  task.setAttribute("aria-busy", "true");
  if (await visit(url, body)) {
    await document.querySelector("#shown img")?.decode().catch(() => {});
    present();
  } else {
    box.select();
  }
  task.removeAttribute("aria-busy");
  busy = false;
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const body = new FormData(form);
  if (event.submitter?.name) body.set(event.submitter.name, "");
  go(form.action, body);
});

document.addEventListener("click", (event) => {
  if (!event.target.matches("#skip, #back")) return;
  event.preventDefault();
  go(event.target.href);
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.repeat) event.preventDefault(); // a held key must not accept the whole queue
  const link = { ArrowDown: "#skip", ArrowUp: "#back" }[event.key];
  if (link && event.target.matches("#text, body") && document.querySelector(link)) {
    event.preventDefault();
    document.querySelector(link).click();
  }
});

document.addEventListener("history-changed", () => task.hidden && go(location.href));

present();
