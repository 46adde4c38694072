// The review queue. A person may be faster than the device, so what they do becomes steps that are taken in order.
// The box is emptied as a step starts: whatever is typed from then on is meant for the reading that comes next.

import { box, setText } from "./answer.js";
import { DOUBLE_TAP_MS, find, formData, onClick, pause, request, say, showRefusal, visit } from "./page.js";

const REST_MS = 400; // without a key, before a refusal takes the box back
const task = find("#task");
const address = new URLSearchParams(location.search);
const shown = () => find("#shown").dataset;
const following = () => shown().following?.split(" ").filter(Boolean) ?? [];

const trail = shown().id ? [shown().id] : []; // what was shown, in order
const unsaved = new Map(); // typed texts, by reading
let place = 0; // in the trail; past its end when the queue is finished
let reached = (address.has("id") ? null : shown().id) ?? address.get("after") ?? 0; // the queue goes on above this id
let steps = []; // each is {move, text, send, jump, halt}; the first is under way
let seen = shown().seen;
let typed = false;
let lastKey = 0;
let lastStep = 0;
let readyTimer;

async function take(step) {
  steps.push({ move: 1, text: typed ? box.value : undefined, ...step });
  lastStep = performance.now();
  setText("");
  typed = false;
  if (steps.length > 1) return;
  clearTimeout(readyTimer);
  task.toggleAttribute("data-ready", false);
  task.setAttribute("aria-busy", "true");
  find("#question").hidden = true;
  while (steps.length && (await carryOut(steps[0]))) steps.shift();
  steps = [];
  task.removeAttribute("aria-busy");
  present();
}

async function carryOut({ move, text, send, jump, halt }) {
  if (halt) return steps.length > 1 && setAside();
  const { id } = shown();
  if (send && !id) return say(`There was no further reading, so “${text}” was not saved.`);
  try {
    if (send) await request(`/readings/${id}/${send.to}`, formData({ queue: "", text, seen, ...send.values }));
  } catch (error) {
    await setAside();
    return showRefusal(error);
  }
  if (send) unsaved.delete(id);
  else if (text !== undefined) unsaved.set(id, text);
  if (jump) trail.splice(place + 1, 0, jump, ...(id ? [id] : []));
  const next = jump && !id ? place : Math.min(Math.max(place + move, 0), trail.length);
  return (await moveTo(next, send && id)) || setAside();
}

async function moveTo(next, done) {
  const [meant] = following();
  if (!(await show(trail[next], done))) return false;
  seen = shown().seen;
  if (next === trail.length) {
    // Keys that came ahead were meant for what was next then, even if somebody else has answered it since.
    if (shown().id !== meant && (typed || steps.slice(1).some((step) => step.text !== undefined))) {
      if (meant && !(await show(meant, done))) return false;
      if (!meant) dropWhatCameAhead();
    }
    if (shown().id) trail.push((reached = shown().id));
    seen = "unanswered";
  }
  place = next;
  return true;
}

async function show(id, done) {
  const query = formData({ form: address.get("form"), id, after: reached, done: done || null });
  const worked = await visit(`/review?${new URLSearchParams(query)}`);
  await find("#shown img")?.decode().catch(() => {}); // nobody answers for a picture that has not appeared
  return worked;
}

function dropWhatCameAhead() {
  steps.splice(1);
  typed = false;
  say("That was the last reading, so what you typed after it was not saved.");
}

/** The step under way has failed. Once the hands rest, keep each typed text for the reading that it was meant for. */
async function setAside() {
  lastKey = Math.max(lastKey, performance.now() - REST_MS / 2);
  while (performance.now() - lastKey < REST_MS) await pause(50);
  const ids = [...trail, ...following()];
  let at = place;
  for (const { move, text } of [...steps, { text: typed ? box.value : undefined }]) {
    if (text !== undefined) unsaved.set(ids[at], text);
    at = Math.max(at + move, 0);
  }
  typed = false;
}

/** Put the guess in the box, selected, so that typing replaces it. Keys that came ahead stay. */
function present() {
  const { id, text } = shown();
  task.hidden = !id;
  find("#unsaved").hidden = !unsaved.has(id) || !find("#question").hidden;
  box.focus({ preventScroll: true });
  if (!typed) {
    setText(unsaved.get(id) ?? text ?? "");
    box.select();
  }
  if (task.getBoundingClientRect().top < 0) scrollTo(0, 0);
  readyTimer = setTimeout(() => task.toggleAttribute("data-ready", true), DOUBLE_TAP_MS);
}

/** For a step with no typing behind it: that may be the second half of a double tap, on a reading nobody has seen. */
function takeIfSeen(step) {
  if ("ready" in task.dataset) take(step);
  // A later one may be impatience, or be meant for the next reading. So nobody can say whom further keys are meant for.
  else if (steps.length && !typed && performance.now() - lastStep > DOUBLE_TAP_MS) take({ halt: true, move: 0 });
}

box.addEventListener("input", () => (typed = true));
document.addEventListener("keydown", (event) => {
  lastKey = performance.now();
  if (event.target === box && ["Delete", "Backspace"].includes(event.key)) typed = true;
  const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!move || !event.target.matches("#text, body, button")) return;
  const rest = move > 0 ? box.value.slice(box.selectionEnd) : box.value.slice(0, box.selectionStart);
  if (rest.includes("\n")) return; // the arrow moves between the lines
  event.preventDefault();
  if (!event.repeat || !steps.length) take({ move });
});

task.addEventListener("submit", (event) => {
  event.preventDefault();
  const values = Object.fromEntries(new FormData(event.target));
  const step = { text: values.text, send: { to: event.target.id === "discard" ? "discard" : "correction", values } };
  if (typed && event.target.id === "answer") take(step);
  else takeIfSeen({ ...step, move: "undo" in values ? 0 : 1 });
});

onClick("#none", () => takeIfSeen({ text: "", send: { to: "correction", values: { force: "" } } }));
onClick("[data-skip]", () => takeIfSeen({ move: 1 }));
onClick("[data-back]", () => takeIfSeen({ move: -1 }));
onClick("[data-reading]", ({ dataset }) => dataset.reading !== shown().id && takeIfSeen({ jump: dataset.reading }));
document.addEventListener("refreshed", () => task.hidden && find("[data-waiting]") && !steps.length && take({ move: 0 }));

present();
