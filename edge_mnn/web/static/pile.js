// Sends the files of a pile, one after the other and in pieces, and shows how far it is.

import { find, onDrop, onFiles, request, say, visit } from "./page.js";

const PIECE = 2 * 2 ** 20;
const form = new URLSearchParams(location.search).get("form");
const [label, bar, share] = find("#sending .progress").children;
let files = []; // of this round; the sent ones stay, for the count

async function send(file, bytesBefore) {
  const upload = crypto.getRandomValues(new Uint32Array(3)).join("");
  let offset = 0;
  do {
    label.textContent = `Sending ${files.indexOf(file) + 1} of ${files.length}`;
    bar.value = Math.floor((100 * (bytesBefore + offset)) / files.reduce((bytes, each) => bytes + each.size, 1));
    share.textContent = `${bar.value}%`;
    const query = new URLSearchParams({ form, name: file.name, size: file.size, upload, offset });
    await request(`/pile?${query}`, file.slice(offset, (offset += PIECE)));
  } while (offset < file.size);
}

async function add(more) {
  if (files.push(...more) > more.length) return; // the round that is under way takes them along
  const refusals = [];
  let bytes = 0;
  say("", "#refused");
  find("#sending").hidden = false;
  for (const file of files) {
    await send(file, bytes).catch((error) => refusals.push(`${file.name} was not added. ${error.message.trim()}`));
    bytes += file.size;
    say(refusals.join("\n"), "#refused");
  }
  files = [];
  await visit(location.href);
  find("#sending").hidden = !files.length;
}

onFiles("#pile", add);
onDrop(add);
addEventListener("beforeunload", (event) => files.length && event.preventDefault());
