// Uploading an export, and picking from it.

import { ask } from "./ask.js";
import { goTo, show, showProgress } from "./forms.js";

// Unlike fetch, this reports how much has been sent.
function put(address, file, onProgress) {
  return new Promise((done, fail) => {
    const request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    request.upload.onprogress = ({ loaded }) => onProgress(loaded);
    request.onerror = () => fail(new Error(`${file.name} could not be sent. If it is a folder, use Choose a folder.`));
    request.onload = () => (request.status === 200 ? done() : fail(new Error(request.response?.error?.message ?? request.statusText)));
    request.open("PUT", address);
    request.send(file);
  });
}

async function upload(place, files) {
  if (!files.length || place.ariaBusy) return;
  place.ariaBusy = "true";
  const total = files.reduce((sum, file) => sum + file.size, 1);
  let sent = 0;
  try {
    place.dataset.arrival ||= (await ask("/threshold", {})).id;
    const here = `/threshold/${place.dataset.arrival}`;
    for (const file of files) {
      const query = new URLSearchParams({ name: file.webkitRelativePath || file.name, modified: file.lastModified });
      await put(`${here}/files?${query}`, file, (part) => showProgress(place, `Bringing in ${file.name}`, (sent + part) / total));
      sent += file.size;
    }
    goTo((await ask(`${here}/read`, {})).go);
  } catch (error) {
    show(place, error.message, "failed");
  }
  place.ariaBusy = null;
}

for (const place of document.querySelectorAll(".drop")) {
  place.addEventListener("change", ({ target }) => upload(place, [...target.files]));
  place.addEventListener("dragleave", () => place.classList.remove("over"));
  for (const kind of ["dragover", "drop"]) {
    place.addEventListener(kind, (event) => {
      event.preventDefault();
      place.classList.toggle("over", kind === "dragover");
      if (kind === "drop") upload(place, [...event.dataTransfer.files]);
    });
  }
}

async function refresh() {
  const fresh = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
  if (waiting > 1) return;
  document.getElementById("chosen").replaceWith(fresh.getElementById("chosen"));
  for (const box of document.querySelectorAll(".picks input")) box.checked = fresh.getElementById(box.id).checked;
}

// Picks are sent one after another, and the page is brought up to date after the last.
let waiting = 0;
let line = Promise.resolve();

function pickOf({ dataset, checked }) {
  if (dataset.chat) return { selection: { ids: [dataset.chat] }, how: checked ? "also" : "without" };
  return dataset.memory ? { numbers: [dataset.memory], chosen: checked } : dataset.pick && JSON.parse(dataset.pick);
}

for (const place of document.querySelectorAll("[data-picks]")) {
  place.addEventListener("click", ({ target }) => {
    const pick = pickOf(target);
    if (!pick) return;
    waiting += 1;
    line = line
      .then(() => ask(place.dataset.picks, pick))
      .then(() => show(place, "") && waiting === 1 && refresh())
      .catch((error) => show(place, error.message, "failed"))
      .finally(() => (waiting -= 1));
  });
}
