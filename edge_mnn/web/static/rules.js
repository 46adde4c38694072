// The editor's panel: the list of fields, and the rules of the chosen one. The server judges what is typed here.

import { add, draft, pageOf, regionOf, remove, select, setKey, spelled, termOf, update, view } from "./draft.js";
import { find, formData, onClick, onFiles, request, say } from "./page.js";
import { moved } from "./stage.js";

const EDGES = ["left", "top", "right", "bottom"];
const rules = find("#rules");
const inputs = rules.elements;
const words = (text) => text.split(/[\s;]+|, /).filter(Boolean);
const isOnByDefault = (part, key) => key === "optional" && part.group === "tables";

/** A number, with a point or a comma. Anything else, such as 1,000, stays text for the server to refuse. */
export function numberIn({ value }) {
  const number = Number(value.replace(/,(?!\d{3}$)/, "."));
  return value.trim() ? (Number.isFinite(number) ? number : value) : undefined;
}

/** An upload by the name that it came with, also within a message. */
export const plainName = (text) => text.replace(/files\/(\S*)-[0-9a-f]{8}/, "$1");

function listOf({ keys: { allowed } }) {
  return typeof allowed === "string" ? { file: allowed } : allowed?.file ? allowed : null;
}

const chip = (textContent, ariaPressed, onclick) => ({ type: "button", textContent, ariaPressed, onclick });

/** The buttons stay, since one that is replaced loses the focus, and a click that is under way. */
function drawChips(selector, chips) {
  const list = find(selector);
  while (list.children.length > chips.length) list.lastChild.remove();
  chips.forEach((each, place) => Object.assign(list.children[place] ?? list.appendChild(document.createElement("button")), each));
}

/** What a sum can be made of: each other field, and each table whole or by column. */
function possibleTerms(total) {
  return draft.parts.filter((part) => part !== total).flatMap((part) => {
    const columns = Array.from({ length: Math.min(part.keys.columns, 30) }, (_, column) => `.*.${column + 1}`);
    const rests = part.group === "fields" ? [""] : [".*.*", ...(columns.length > 1 ? columns : [])];
    return rests.map((rest) => ({ part, rest }));
  });
}

function otherTerms(total) {
  const offered = possibleTerms(total).map(spelled);
  return total.terms.filter((term) => !offered.includes(spelled(term)));
}

function drawLists() {
  const chosen = view.selected;
  drawChips("#parts", draft.parts.map((part) => chip(part.name || "…", part === chosen, () => select(part))));
  find("#no-parts").hidden = draft.parts.length > 0;
  rules.hidden = !chosen;
  if (!chosen) return;
  find("#first").hidden = chosen === draft.parts.find((part) => part.group === chosen.group);
  find("#cells").hidden = !otherTerms(chosen).length && !draft.parts.some((part) => part.group === "tables");
  drawChips("#terms", possibleTerms(chosen).map((term) => {
    const others = chosen.terms.filter((other) => spelled(other) !== spelled(term));
    const isIn = others.length < chosen.terms.length;
    return chip(spelled(term).replace(".*.*", ": all").replace(".*.", ": column "), isIn, () => {
      chosen.terms = isIn ? others : [...others, term];
      update();
    });
  }));
}

function fill() {
  const part = view.selected;
  if (!part) return;
  const { keys } = part;
  const list = listOf(part);
  const values = { ...keys, ...Object.fromEntries(EDGES.map((edge, place) => [edge, regionOf(part)[place]])) };
  Object.assign(values, { name: part.name, cells: otherTerms(part).map(spelled).join(" ") });
  Object.assign(values, { length: [keys.length ?? []].flat().join("-"), allowed: list ? "" : [keys.allowed ?? []].flat().join(" ") });
  for (const input of rules.querySelectorAll("input[name]")) {
    if (input.type === "checkbox") input.checked = keys[input.name] ?? isOnByDefault(part, input.name);
    else input.value = values[input.name] ?? "";
  }
  for (const row of rules.querySelectorAll("[data-only]")) row.hidden = row.dataset.only !== part.group;

  const columns = new Map(draft.columns[list?.file] ?? []);
  if (!columns.has(list?.column ?? null)) columns.set(list?.column ?? null, "");
  inputs.column.replaceChildren(...[...columns].map(([heading, example]) => {
    const label = [heading, example].filter(Boolean).join(": ") || "Choose one";
    return new Option(label, heading ?? "", false, heading === (list?.column ?? null));
  }));
  find("#list-name").textContent = list ? plainName(list.file) : "A CSV file, with numbers and names";
  find("#no-list").hidden = inputs.column.parentNode.hidden = !list;
  inputs.allowed.parentNode.hidden = Boolean(list);
  find("#listing").open = Boolean(keys.allowed);
  find("#summing").open = part.terms.length > 0;
  find("#metering").open = ["display", "point", "unit", "increasing", "max_rate"].some((key) => key in keys);
}

function take(input, part) {
  const { name, value } = input;
  const { keys } = part;
  if (name === "name") part.name = value;
  else if (EDGES.includes(name)) keys.region = EDGES.map((edge) => numberIn(inputs[edge]) ?? 0);
  else if (name === "cells") part.terms = [...part.terms.filter((term) => !otherTerms(part).includes(term)), ...words(value).map(termOf)];
  else if (name === "allowed") setKey(keys, name, value.trim() ? words(value) : undefined);
  else if (name === "column") keys.allowed = { file: listOf(part).file, column: value || undefined };
  else if (name === "length") {
    const [, fewest, most] = value.match(/^ *(\d+)(?:\D+(\d+))? *$/) ?? [];
    setKey(keys, name, most ? [Number(fewest), Number(most)] : fewest ? Number(fewest) : value.trim(), "");
  } else if (input.type === "checkbox") setKey(keys, name, input.checked, isOnByDefault(part, name));
  else setKey(keys, name, "number" in input.dataset ? numberIn(input) : value.trim(), "");
  if (Number.isInteger(pageOf(part)) && pageOf(part) > 0) view.page = pageOf(part);
}

rules.addEventListener("input", ({ target }) => {
  if (!target.name) return;
  take(target, view.selected);
  update();
});

onFiles("#class-list", async ([upload]) => {
  const part = view.selected;
  try {
    const { file, columns } = await (await request("/setup/list", formData({ file: upload }))).json();
    draft.columns[file] = columns;
    // With several columns of numbers, the choice is the person's, unless the list that this replaces had settled it.
    const [column] = columns.length === 1 ? columns[0] : columns.find(([heading]) => heading === listOf(part)?.column) ?? [];
    part.keys.allowed = { file, column: column ?? undefined };
    fill();
    update();
  } catch (error) {
    say(error.message);
  }
});

onClick("#no-list", () => {
  delete view.selected.keys.allowed;
  fill();
  update();
});

onClick("#copy", () => {
  const { group, name, keys } = view.selected;
  const region = regionOf(view.selected);
  add(group, name, { ...structuredClone(keys), region: moved(region, 0, region[3] - region[1]) });
});

onClick("#first", () => {
  draft.parts = [view.selected, ...draft.parts.filter((part) => part !== view.selected)];
  update();
});

onClick("#remove", () => remove(view.selected));
document.addEventListener("selected", fill);
document.addEventListener("draft", drawLists);
