// The boxes on the editor's picture: draw, move and resize them. A finger scrolls the page, unless it is on the
// chosen box or a new one was asked for.

import { add, draft, pageOf, regionOf, remove, select, setKey, update, view } from "./draft.js";
import { find, onClick, say } from "./page.js";

const CORNERS = { "n w": [0, 1], "n e": [2, 1], "s w": [0, 3], "s e": [2, 3] };
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const LEAST_PIXELS = 6; // a shorter drag is a click
const stage = find("#stage");
const boxes = new Map(); // by part
let drawing = null; // the group of the box that was asked for
let drag = null;

const within = (value, least, most) => Math.min(Math.max(value, least), most);
const rounded = (edges) => edges.map((edge) => Number(edge.toFixed(4)));
const between = ([x1, y1], [x2, y2]) => rounded([Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)]);

export function moved([left, top, right, bottom], across, down) {
  const [x, y] = [within(across, -left, 1 - right), within(down, -top, 1 - bottom)];
  return rounded([left + x, top + y, right + x, bottom + y]);
}

function newBox(part) {
  const box = Object.assign(document.createElement("div"), { className: "box", tabIndex: 0 });
  box.append(document.createElement("span"));
  for (const className of Object.keys(CORNERS)) box.append(Object.assign(document.createElement("i"), { className }));
  boxes.set(part, stage.appendChild(box));
  box.addEventListener("focus", () => drag || select(part));
  return box;
}

function draw() {
  for (const [part, box] of boxes) if (!draft.parts.includes(part) && boxes.delete(part)) box.remove();
  for (const part of draft.parts) {
    const box = boxes.get(part) ?? newBox(part);
    const [left, top, right, bottom] = regionOf(part).map((edge) => 100 * edge);
    box.style.inset = `${top}% ${100 - right}% ${100 - bottom}% ${left}%`;
    box.style.backgroundSize = `${100 / (part.keys.columns || 1)}% ${100 / (part.keys.rows || 1)}%`;
    box.style.zIndex = Math.round(10001 - (right - left) * (bottom - top)); // a small one stays within reach
    box.firstChild.textContent = box.ariaLabel = part.name;
    box.hidden = pageOf(part) !== view.page;
    box.ariaCurrent = part === view.selected;
  }
  stage.classList.toggle("drawing", Boolean(drawing));
  for (const button of document.querySelectorAll("[data-draw]")) button.ariaPressed = button.dataset.draw === drawing;
  const how = drawing === "tables" ? "Drag around the cells, without their headings." :
    drawing || matchMedia("(pointer: fine)").matches ? "Drag a box around the place where a number is written." :
    "Tap + Field and drag a box. Tap a box to move or resize it.";
  say(find("#window").hidden ? "" : how, "#how");
}

function pointOf({ clientX, clientY }) {
  const { left, top, width, height } = stage.getBoundingClientRect();
  return [within((clientX - left) / width, 0, 1), within((clientY - top) / height, 0, 1)];
}

function create(region) {
  const [group, keys] = [drawing ?? "fields", { region }];
  setKey(keys, "page", view.page, 1);
  drawing = null;
  add(group, group === "tables" ? "table" : "number", keys);
  return view.selected;
}

stage.addEventListener("pointerdown", (event) => {
  if (!event.isPrimary || event.button) return;
  const part = drawing ? null : [...boxes].find(([, box]) => box.contains(event.target))?.[0];
  const corner = part && CORNERS[event.target.className];
  const region = part && regionOf(part);
  // A corner is dragged away from the one across from it, as a new box is from where it began.
  const anchor = corner ? corner.map((edge) => region[(edge + 2) % 4]) : part ? null : pointOf(event);
  const scrolls = event.pointerType === "touch" && !drawing && (!part || part !== view.selected);
  drag = { start: event, from: pointOf(event), part, region, anchor, scrolls, isNew: !part, began: false };
  if (!scrolls) stage.setPointerCapture(event.pointerId);
});

stage.addEventListener("pointermove", (event) => {
  if (!drag || drag.scrolls || !event.isPrimary) return;
  drag.began ||= Math.hypot(event.clientX - drag.start.clientX, event.clientY - drag.start.clientY) > LEAST_PIXELS;
  if (!drag.began) return;
  const [x, y] = pointOf(event);
  const region = drag.anchor ? between(drag.anchor, [x, y]) : moved(drag.region, x - drag.from[0], y - drag.from[1]);
  if (region[0] === region[2] || region[1] === region[3]) return;
  drag.part ??= create(region);
  drag.part.keys.region = region;
  view.changed = true;
  select(drag.part);
});

stage.addEventListener("pointerup", (event) => {
  if (!drag || !event.isPrimary) return;
  const { part, from, began, isNew } = drag;
  drag = null;
  if (!part && drawing) create(moved([0, 0, 0.2, 0.05], from[0] - 0.1, from[1] - 0.025));
  else select(part);
  if (began || (!part && view.selected)) stage.dispatchEvent(new Event("placed"));
  if (isNew && view.selected && event.pointerType !== "touch") find("#rules [name=name]").select();
});

stage.addEventListener("pointercancel", () => (drag = null));

stage.addEventListener("keydown", (event) => {
  const step = ARROWS[event.key]?.map((sign) => sign * (event.shiftKey ? 0.01 : 0.002));
  if (!view.selected || !(step || ["Delete", "Backspace"].includes(event.key))) return;
  event.preventDefault();
  if (!step) return remove(view.selected);
  view.selected.keys.region = moved(regionOf(view.selected), ...step);
  view.changed = true;
  select(view.selected);
});

onClick("[data-draw]", (button) => {
  drawing = drawing === button.dataset.draw ? null : button.dataset.draw;
  update(false);
});

onClick("#zoom", (button) => {
  const zoom = (Number(stage.dataset.zoom ?? 1) % 3) + 1;
  stage.dataset.zoom = zoom;
  button.lastChild.textContent = `${zoom}×`;
  boxes.get(view.selected)?.scrollIntoView({ block: "nearest", inline: "center" });
});

document.addEventListener("draft", draw);
