// What every page does. The server draws the HTML; this fetches a page again and swaps the parts that are marked:
// `data-swap` after a form was sent, `data-live` when the history has changed, `data-watch` all the time.

const POLL_MS = 1500;
export const DOUBLE_TAP_MS = 500;
const NO_ANSWER = "The device does not answer: check that it is on, then try again.";
export const find = (selector) => document.querySelector(selector);
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
let visits = 0;

/** Show a line, or with none hide its place. */
export function say(message, selector = "#fault") {
  Object.assign(find(selector), { textContent: message, hidden: !message });
}

export function formData(values) {
  const body = new FormData();
  for (const [name, value] of Object.entries(values)) if (value != null) body.set(name, value);
  return body;
}

/** Like fetch, but a refusal is thrown, with the server's words as its message, and its `status`. */
export async function request(url, body) {
  const { maxUploadMb, token } = document.body.dataset;
  if (body?.get?.("file")?.size > maxUploadMb * 2 ** 20) {
    throw new Error(`The file is over ${maxUploadMb} MB: choose a smaller one here. A form's pile takes any size.`);
  }
  const response = await fetch(url, body && { method: "POST", body, headers: { "X-Token": token } }).catch(() => {
    throw new Error(NO_ANSWER);
  });
  if (response.ok) return response;
  if (response.status === 401) location.reload(); // for the sign-in form, which leads back here
  throw Object.assign(new Error(response.status === 401 ? "" : await response.text()), { status: response.status });
}

/** The server's 409 is a question to put on the page. */
export function showRefusal(error) {
  if (error.status === 409) swap(error.message, "#question");
  else say(error.message);
}

/** Fetch a page or send a form, and show the answer in place, or only one part of it. Returns whether that worked. */
export async function visit(url, body, onlyPart) {
  const turn = ++visits;
  try {
    const response = await request(url, body);
    const html = await response.text();
    if (turn !== visits) return false;
    swap(html, onlyPart || "[data-swap]");
    if (!onlyPart) history.replaceState(null, "", response.url);
    visits++; // a refresh that began meanwhile is of the old address
    if (document.body.dataset.state) document.body.dataset.state = "unknown"; // or one has overtaken this answer
    say("");
    return true;
  } catch (error) {
    if (turn === visits) showRefusal(error);
    return false;
  }
}

export function swap(html, selector) {
  const fresh = new DOMParser().parseFromString(html, "text/html");
  for (const old of document.querySelectorAll(selector)) {
    const part = fresh.getElementById(old.id);
    if (part && !part.isEqualNode(old)) {
      if (part.matches(".rows")) keepEqualRows(old, part);
      else old.replaceWith(part);
    }
  }
  return fresh;
}

/** Rows that have not changed stay in place, with their pictures and the focus. */
function keepEqualRows(list, freshList) {
  const old = [...list.children];
  const rows = [...freshList.children].map((row) => old.find((other) => other.isEqualNode(row)) ?? row);
  old.filter((row) => !rows.includes(row)).forEach((row) => row.remove());
  rows.forEach((row, place) => list.children[place] === row || list.insertBefore(row, list.children[place] ?? null));
}

/** Call `take` with the files that are chosen in these inputs, or were before this script came. */
export function onFiles(selector, take) {
  const hand = (input) => {
    if (input.files.length) take([...input.files], input);
    input.value = ""; // so that the same file can be chosen again
  };
  for (const input of document.querySelectorAll(selector)) {
    input.addEventListener("change", () => hand(input));
    queueMicrotask(() => hand(input));
  }
}

export function onDrop(take) {
  document.addEventListener("dragover", (event) => event.preventDefault());
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    if (event.dataTransfer.files.length) take([...event.dataTransfer.files]);
  });
}

/** Call `act` with the element that was clicked, whenever it came onto the page. */
export function onClick(selector, act) {
  document.addEventListener("click", (event) => {
    const element = event.target.closest(selector);
    if (!element) return;
    event.preventDefault();
    act(element);
  });
}

async function refresh() {
  const turn = visits;
  const isCutOff = () => find("#fault").textContent === NO_ANSWER;
  const wasCutOff = isCutOff(); // an answer that was already on its way says nothing about a later fault
  const state = await (await request("/state")).text();
  if (wasCutOff && isCutOff()) say("");
  if (state === document.body.dataset.state && !find("[data-watch]")) return;
  const html = await (await request(location.href)).text();
  // A link or a button that is swapped while it is pressed gets no click.
  if (turn !== visits || find(":is(a, button, summary):active")) return;
  document.body.dataset.state = swap(html, "[data-live], [data-watch]").body.dataset.state;
  document.dispatchEvent(new Event("refreshed"));
}

async function poll() {
  const began = performance.now();
  if (!document.hidden) find("#offline").hidden = await refresh().then(() => true, (error) => Boolean(error.status));
  // An open page should take only a small share of a slow or busy device.
  setTimeout(poll, POLL_MS + Math.min(5 * (performance.now() - began), 10_000));
}

if (document.body.dataset.state) setTimeout(poll, POLL_MS);

onClick("#fault", () => say(""));
document.addEventListener("input", () => say(""));

// The second tap of a double tap must not act on what the first one brought onto the page.
document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (event.defaultPrevented || !form.matches("[data-in-place]")) return;
  event.preventDefault();
  if (find("[data-sending]") || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  document.body.toggleAttribute("data-sending", true);
  await Promise.all([visit(form.action, new FormData(form), form.dataset.inPlace), pause(DOUBLE_TAP_MS)]);
  document.body.toggleAttribute("data-sending", false);
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-submit-on-choice] select")) target.form.submit();
});
