// Try it: a drawing is read when the pen rests, and a file as soon as it is chosen or dropped.

import { find, formData, onClick, onDrop, onFiles, visit } from "./page.js";

const REST_MS = 500;
const form = find("#trial");
const pad = find("#pad");
const pen = pad.getContext("2d");
const noResult = find("#result").cloneNode(true);
let restTimer, lastPoint, lastSent;
let sends = 0;

async function send(file, keep) {
  const turn = ++sends;
  lastSent = file;
  find("#result").setAttribute("aria-busy", "true");
  const worked = await visit(form.action, formData({ file, form: form.elements.form?.value, keep }));
  // After a fault, the reading of an earlier picture must not pass for this one's.
  if (!worked && turn === sends) find("#result").replaceWith(noResult.cloneNode(true));
}

async function sendFile([file]) {
  clear();
  await send(file);
  find("#result").scrollIntoView({ block: "nearest" });
}

function sendDrawing() {
  pad.toBlob((png) => send(new File([png], "drawing.png")));
}

function clear() {
  clearTimeout(restTimer);
  Object.assign(pen, { fillStyle: "#fff", strokeStyle: "#1a1d29", lineWidth: 15, lineCap: "round" });
  pen.fillRect(0, 0, pad.width, pad.height);
  find("#hint").hidden = false;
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
  find("#hint").hidden = true;
  pad.setPointerCapture(event.pointerId);
  drawTo(event);
});
pad.addEventListener("pointermove", (event) => lastPoint && event.isPrimary && drawTo(event));
pad.addEventListener("lostpointercapture", (event) => {
  if (!event.isPrimary) return;
  lastPoint = null;
  restTimer = setTimeout(sendDrawing, REST_MS);
});

onFiles("[type=file]", sendFile);
onDrop(sendFile);
form.elements.form?.addEventListener("change", () => lastSent && send(lastSent));
onClick("#clear", clear);
onClick("#keep", (button) => {
  button.disabled = true;
  send(lastSent, "yes");
});

clear();
