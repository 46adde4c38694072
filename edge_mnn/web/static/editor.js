// The form editor: which picture it shows, and trying and saving the draft.

import { asJson, draft, reference, select, setKey, update, view } from "./draft.js";
import { find, formData, onClick, onFiles, pause, request, say, swap } from "./page.js";
import { plainName, numberIn } from "./rules.js";

const FRAME_MS = 250;
const RETRY_MS = 2000;
const editor = find("#editor");
const sheet = find("#sheet");
const settings = find("#settings").elements;
let viewing = editor.dataset.view; // "live" or "latest"; a template comes before either
let asked = ""; // the address of the picture that should be in view
let tried = null; // where the sheet to try comes from
let trials = 0;
let saving = false;

const isLive = () => !reference() && viewing === "live";

function source() {
  if (reference()) return { file: reference(), was: draft.was ?? "" };
  return { live: {}, latest: { reading: editor.dataset.latest } }[viewing];
}

async function showPicture(address) {
  asked = address;
  while (address && asked === address) {
    let fault = "";
    try {
      const response = document.hidden && isLive() ? null : await request(address);
      if (response) await putInView(response, address);
    } catch (error) {
      fault = error.message;
    }
    if (asked !== address) return;
    say(fault, "#source-fault");
    if (find("#window").hidden !== Boolean(fault)) {
      find("#window").hidden = Boolean(fault); // an old frame must not pass for the live view
      update(false);
    }
    if (!isLive() && !fault) return;
    await pause(fault ? RETRY_MS : FRAME_MS);
  }
}

async function putInView(response, address) {
  const picture = await response.blob();
  if (asked !== address) return;
  URL.revokeObjectURL(sheet.src);
  sheet.src = URL.createObjectURL(picture);
  await sheet.decode().catch(() => {});
  const pages = reference() ? Number(response.headers.get("X-Pages")) : 1;
  find("#page").replaceChildren(...Array.from({ length: pages }, (_, place) => new Option(`Page ${place + 1} of ${pages}`, place + 1)));
  Object.assign(find("#page"), { value: view.page, hidden: pages < 2 });
}

function draw() {
  const rotate = Number(draft.keys.rotate) || 0;
  const address = source() ? `/setup/picture?${new URLSearchParams({ ...source(), page: view.page, rotate })}` : "";
  if (address !== asked) showPicture(address);
  find("#no-picture").hidden = Boolean(address);
  find("#side").hidden = !address && !draft.parts.length;
  find("#tools").hidden = !address;
  if (!address) find("#window").hidden = find("#source-fault").hidden = true;
  const kind = draft.keys.template ? "blank" : "filled";
  find("#reference").textContent = reference() ? `Aligned to ${plainName(reference())}, a ${kind} sheet.` : "Pages are read as they lie.";
  find("#no-reference").hidden = !reference();
  find("#keep-view").hidden = Boolean(reference()) || !address;
  find("#sources").hidden = !address;
  for (const button of document.querySelectorAll("button[data-view]")) {
    Object.assign(button, { hidden: Boolean(reference()), ariaPressed: button.dataset.view === viewing });
  }
  settings.every.parentNode.hidden = Boolean(reference()) && !draft.keys.every;
  find(".until-changed")?.classList.toggle("outdated", view.changed);
}

async function setReference(kind, from) {
  try {
    const file = kind && (await (await request("/setup/template", formData(from))).json()).file;
    for (const key of ["template", "sample"]) setKey(draft.keys, key, key === kind ? file : undefined);
    view.page = 1;
    say("");
    update();
  } catch (error) {
    say(error.message);
  }
}

async function tryOn(from) {
  const turn = ++trials;
  tried = from;
  say("", "#trial-fault");
  find("#trying").hidden = false;
  find("#tried").replaceChildren();
  try {
    const response = await request("/setup/try", formData({ ...from, draft: asJson(), was: draft.was }));
    const html = await response.text();
    if (turn === trials) swap(html, "#tried");
  } catch (error) {
    if (turn === trials) say(plainName(error.message), "#trial-fault");
  }
  if (turn === trials) find("#trying").hidden = true;
}

async function save(overwrite) {
  const camera = find("#for-camera").checked ? "yes" : null;
  const values = { name: editor.elements.name.value, was: draft.was, version: draft.version, camera, overwrite };
  try {
    const address = await (await request("/setup/form", formData({ ...values, draft: asJson() }))).text();
    view.changed = false;
    location.replace(address);
    return true;
  } catch (error) {
    if (error.status === 409) return confirm(error.message) && save("yes");
    select(draft.parts.find((part) => error.message.startsWith(`“${part.name.trim()}”`)) ?? view.selected);
    say(plainName(error.message));
  }
}

editor.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (saving) return;
  saving = editor.ariaBusy = true;
  saving = editor.ariaBusy = Boolean(await save());
});

editor.elements.name.addEventListener("input", ({ target }) => {
  const typed = target.value.trim().toLowerCase();
  const other = JSON.parse(editor.dataset.names).find((name) => name !== draft.was && name.toLowerCase() === typed);
  Object.assign(find("#namesake a"), { textContent: other, href: `?${new URLSearchParams({ form: other })}` });
  find("#namesake").hidden = !other;
  update();
});

document.addEventListener("input", ({ target }) => {
  if (target.form?.id !== "settings") return;
  if (target.name) setKey(draft.keys, target.name, numberIn(target));
  update();
});

find("#page").addEventListener("change", ({ target }) => {
  view.page = Number(target.value);
  select(null);
});

find("#stage").addEventListener("placed", () => isLive() && (find("#for-camera").checked = true));
onFiles("[data-kind]", ([file], input) => setReference(input.dataset.kind, { file }));
onClick("#keep-view", () => setReference("sample", source()));
onClick("#no-reference", () => setReference());
onClick("button[data-view]", (button) => {
  viewing = button.dataset.view;
  update(false);
});
onClick("#try", () => {
  find("#trial").showModal();
  const from = tried?.file instanceof File || draft.keys.template ? tried : source();
  if (from) tryOn(from);
});
onFiles("#trial-sheet", ([file]) => tryOn({ file }));
onClick("#trial-live", () => tryOn({}));
document.addEventListener("draft", draw);
addEventListener("beforeunload", (event) => view.changed && event.preventDefault());

for (const key of ["rotate", "every"]) settings[key].value = draft.keys[key] ?? "";
select(draft.parts[0] ?? null);
