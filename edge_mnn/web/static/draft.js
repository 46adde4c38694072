// The form that is being edited. A part is a field or a table, and its `keys` are those of the TOML file.

import { find } from "./page.js";

export const draft = JSON.parse(find("#editor").dataset.start);
export const view = { selected: null, page: 1, changed: false };
export const regionOf = (part) => part.keys.region ?? [0, 0, 1, 1];
export const pageOf = (part) => part.keys.page ?? 1;
export const reference = () => draft.keys.template ?? draft.keys.sample;

/** One entry of `sum_of`. It holds on to its part, and so follows a change of name. */
export function termOf(text) {
  const part = draft.parts.find(({ group, name }) => (group === "tables" ? text.startsWith(`${name}.`) : text === name));
  return { part, rest: text.slice(part?.name.length ?? 0) };
}

export const spelled = ({ part, rest }) => (part?.name.trim() ?? "") + rest;

export function setKey(keys, key, value, usual) {
  if (value === undefined || value === usual) delete keys[key];
  else keys[key] = value;
}

/** Tell the picture and the panels to draw themselves again. */
export function update(changed = true) {
  view.changed ||= changed;
  document.dispatchEvent(new Event("draft"));
}

export function select(part) {
  view.selected = part;
  view.page = part ? pageOf(part) : view.page;
  document.dispatchEvent(new Event("selected"));
  update(false);
}

/** Add a part, named by counting on from `like`: after q1 comes q2. */
export function add(group, like, keys) {
  let [, stem, number] = like.match(/^(.*?)(\d*)$/);
  while (draft.parts.some((part) => part.name === stem + number)) number = Number(number || 1) + 1;
  draft.parts.push({ group, name: stem + number, keys, terms: [] });
  view.changed = true;
  select(draft.parts.at(-1));
}

export function remove(gone) {
  draft.parts = draft.parts.filter((part) => part !== gone);
  for (const part of draft.parts) part.terms = part.terms.filter((term) => term.part !== gone);
  view.changed = true;
  select(null);
}

export function asJson() {
  const parts = draft.parts.map(({ group, name, was, keys, terms }) => {
    return { group, name, was, keys: { ...keys, sum_of: terms.length ? terms.map(spelled) : undefined } };
  });
  return JSON.stringify({ keys: draft.keys, parts });
}

for (const part of draft.parts) part.terms = [part.keys.sum_of ?? []].flat().map(String).map(termOf);
