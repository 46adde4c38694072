// Set up: show the camera or a sheet, and turn a dragged box into the four edges of a region.

import { request } from "./page.js";

const FRAME_MS = 250;
const RETRY_MS = 2000;
const EDGES = ["left", "top", "right", "bottom"];
const stage = document.querySelector("#stage");
const sheet = document.querySelector("#sheet");
const sourceFault = document.querySelector("#source-fault");
const inputs = () => document.querySelector("#region").elements;
let sourceTurn = 0;
let corner = null;

async function show(url, body, turn) {
  try {
    const picture = await (await request(`${url}?${new URLSearchParams({ form: inputs().form.value })}`, body)).blob();
    if (turn !== sourceTurn) return true;
    URL.revokeObjectURL(sheet.src);
    sheet.src = URL.createObjectURL(picture);
    await sheet.decode().catch(() => {});
    sourceFault.textContent = "";
  } catch (error) {
    if (turn !== sourceTurn) return true;
    sourceFault.textContent = error.message;
  }
  // An old frame must not pass for the live view.
  stage.hidden = Boolean(sourceFault.textContent);
  sourceFault.hidden = !stage.hidden;
  document.querySelector("#no-picture").hidden = true;
  return !stage.hidden;
}

async function choose(control, body) {
  const turn = ++sourceTurn;
  for (const button of document.querySelectorAll("#sources button")) {
    button.setAttribute("aria-pressed", button === control);
  }
  do {
    const worked = (document.hidden && "moving" in control.dataset) || (await show(control.dataset.source, body, turn));
    await new Promise((resolve) => setTimeout(resolve, worked ? FRAME_MS : RETRY_MS));
  } while ("moving" in control.dataset && turn === sourceTurn);
}

function drawBox() {
  const [left, top, right, bottom] = EDGES.map((edge) => 100 * inputs()[edge].value);
  const sizes = { x: left, y: top, width: Math.max(right - left, 0), height: Math.max(bottom - top, 0) };
  for (const [name, size] of Object.entries(sizes)) document.querySelector("#dragged").setAttribute(name, `${size}%`);
}

function setRegion(edges) {
  EDGES.forEach((edge, place) => (inputs()[edge].value = edges[place]));
  drawBox();
}

function pointOf(event) {
  const { left, top, width, height } = sheet.getBoundingClientRect();
  const shares = [(event.clientX - left) / width, (event.clientY - top) / height];
  return shares.map((share) => Number(Math.min(Math.max(share, 0), 1).toFixed(3)));
}

stage.addEventListener("pointerdown", (event) => {
  stage.setPointerCapture(event.pointerId);
  corner = pointOf(event);
});
stage.addEventListener("pointermove", (event) => {
  if (!corner) return;
  const [x, y] = pointOf(event);
  setRegion([Math.min(x, corner[0]), Math.min(y, corner[1]), Math.max(x, corner[0]), Math.max(y, corner[1])]);
});
stage.addEventListener("lostpointercapture", () => (corner = null));

document.querySelector("#sample").addEventListener("change", ({ target }) => {
  if (!target.files.length) return;
  const body = new FormData();
  body.set("token", inputs().token.value);
  body.set("picture", target.files[0]);
  choose(target, body);
  target.value = "";
});
document.addEventListener("input", drawBox);
document.addEventListener("swapped", drawBox);
document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.dataset.source) choose(button);
  if (button?.dataset.field) {
    inputs().field.value = button.dataset.field;
    setRegion(button.dataset.region.split(" "));
  }
});

document.querySelector("#sources button")?.click();
