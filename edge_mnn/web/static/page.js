// What every page does. The server draws all HTML; this only fetches a page again and swaps the parts that are marked:
// `data-swap` after a form was sent, `data-live` when the history has changed, `data-watch` all the time.

const POLL_MS = 1500;
const fault = document.querySelector("#fault");
let visits = 0;

export function showFault(message) {
  fault.textContent = message;
  fault.hidden = !message;
}

/** Like fetch, but a refusal is thrown, with the server's one line as its message. */
export async function request(url, body) {
  const limit = document.body.dataset.maxUploadMb;
  if (body?.get("picture")?.size > limit * 2 ** 20) {
    throw new Error(`The file is over ${limit} MB: put it in the inbox instead.`);
  }
  const response = await fetch(url, body && { method: "POST", body }).catch(() => {
    throw new Error("The device does not answer: check that it is on, then try again.");
  });
  if (response.status === 401) location.assign("/login");
  if (!response.ok) throw new Error(response.status === 401 ? "" : await response.text());
  return response;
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
    document.dispatchEvent(new Event("swapped"));
    showFault("");
    return true;
  } catch (error) {
    showFault(error.message);
    return false;
  }
}

function swap(html, selector) {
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

async function refresh() {
  const turn = visits;
  const changed = (await (await request("/last-id")).text()) !== document.body.dataset.lastId;
  if (!changed && !document.querySelector("[data-watch]")) return;
  const html = await (await request(location.href)).text();
  if (turn !== visits) return;
  document.body.dataset.lastId = swap(html, "[data-live], [data-watch]").body.dataset.lastId;
  if (changed) document.dispatchEvent(new Event("history-changed"));
}

async function poll() {
  const began = performance.now();
  if (!document.hidden) {
    document.querySelector("#offline").hidden = await refresh().then(() => true, () => false);
  }
  // An open page should take only a small share of a slow or busy device.
  setTimeout(poll, POLL_MS + Math.min(5 * (performance.now() - began), 10_000));
}

if (document.body.dataset.lastId) setTimeout(poll, POLL_MS);

fault.addEventListener("click", () => showFault(""));

document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-in-place]")) return;
  event.preventDefault();
  visit(event.target.action, new FormData(event.target), event.target.dataset.inPlace);
});

document.addEventListener("change", (event) => {
  if (event.target.matches("[data-submit-on-choice] select")) event.target.form.submit();
});

document.addEventListener("click", (event) => {
  const key = event.target.dataset.key;
  if (!key) return;
  const box = document.querySelector("#text");
  box.setRangeText(key, box.selectionStart, box.selectionEnd, "end");
  box.focus();
});
