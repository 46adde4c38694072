// Try it: a drawing is read when the pen rests, and a file as soon as it is chosen or dropped.

import { visit } from "./page.js";

const REST_MS = 500;
const form = document.querySelector("#trial");
const pad = document.querySelector("#pad");
const pen = pad.getContext("2d");
const noResult = document.querySelector("#result").cloneNode(true);
let restTimer, lastPoint, lastSent;

async function send(picture, formName, keep) {
  lastSent = [picture, formName];
  const body = new FormData();
  body.set("token", form.elements.token.value);
  body.set("picture", picture);
  body.set("form", formName);
  if (keep) body.set("keep", "");
  document.querySelector("#result").setAttribute("aria-busy", "true");
  const worked = await visit(form.action, body);
  // After a fault, the reading of an earlier picture must not pass for this one's.
  if (!worked && picture === lastSent[0]) document.querySelector("#result").replaceWith(noResult.cloneNode(true));
}

async function sendFile(file) {
  if (!file) return;
  clear();
  await send(file, form.elements.form?.value ?? "");
  document.querySelector("#result").scrollIntoView({ block: "nearest" });
}

function sendDrawing() {
  pad.toBlob((png) => send(new File([png], "drawing.png"), ""));
}

function clear() {
  clearTimeout(restTimer);
  Object.assign(pen, { fillStyle: "#fff", strokeStyle: "#1a1d29", lineWidth: 15, lineCap: "round" });
  pen.fillRect(0, 0, pad.width, pad.height);
  document.querySelector("#hint").hidden = false;
}

function drawTo(event) {
  const point = [(event.offsetX * pad.width) / pad.clientWidth, (event.offsetY * pad.height) / pad.clientHeight];
  pen.beginPath();
  pen.moveTo(...(lastPoint ?? [point[0] - 0.1, point[1]])); // a tap leaves a decimal point
  pen.lineTo(...point);
  pen.stroke();
  lastPoint = point;
}

pad.addEventListener("pointerdown", (event) => {
  if (!event.isPrimary || event.button) return;
  clearTimeout(restTimer);
  document.querySelector("#hint").hidden = true;
  pad.setPointerCapture(event.pointerId);
  drawTo(event);
});
pad.addEventListener("pointermove", (event) => lastPoint && event.isPrimary && drawTo(event));
pad.addEventListener("lostpointercapture", (event) => {
  if (!event.isPrimary) return;
  lastPoint = null;
  restTimer = setTimeout(sendDrawing, REST_MS);
});

form.addEventListener("change", ({ target }) => {
  if (target.type !== "file") return;
  sendFile(target.files[0]);
  target.value = ""; // so that the same file can be chosen again
});
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  event.preventDefault();
  sendFile(event.dataTransfer.files[0]);
});
document.addEventListener("click", ({ target }) => {
  if (target.closest("#clear")) clear();
  if (target.closest("#keep")) {
    target.closest("#keep").disabled = true;
    send(...lastSent, true);
  }
});

clear();
