// Forms are sent as JSON without leaving the page, so that a refusal never costs what was typed.

import { ask, pause } from "./ask.js";

export function valuesOf(form, button) {
  const values = Object.fromEntries(new FormData(form));
  for (const input of form.querySelectorAll("input[type=number]")) values[input.name] ||= null;
  for (const field of form.querySelectorAll("[data-if-changed], [data-for]")) {
    const wanted = field.dataset.for ? field.dataset.for === button?.dataset.name : field.value !== field.defaultValue;
    if (!wanted) delete values[field.name];
  }
  return values;
}

export function show(place, words, mood = "") {
  const outcome = place.querySelector(".outcome");
  outcome.className = `outcome ${mood}`;
  if (outcome.textContent !== words) outcome.textContent = words;
  return outcome;
}

export function showProgress(place, text, fraction) {
  const line = show(place, `${text}…`);
  const bar = line.querySelector("progress") ?? line.appendChild(document.createElement("progress"));
  bar.ariaLabel = text;
  if (fraction !== null) bar.value = fraction;
}

async function followJob(place, job) {
  for (;;) {
    const { text, fraction, outcome } = await ask(`/jobs/${job}`);
    if (outcome !== null) return outcome;
    showProgress(place, text, fraction);
    await pause(300);
  }
}

export function goTo(address, news) {
  if (news) sessionStorage.setItem("news", news);
  if (new URL(address, location).href === location.href) location.reload();
  else location.assign(address);
}

async function send(form, button) {
  const answer = await ask(button?.dataset.action ?? form.getAttribute("action"), valuesOf(form, button));
  const said = answer.job ? await followJob(form, answer.job) : answer.said;
  if (answer.go?.includes("{outcome}")) return goTo(answer.go.replace("{outcome}", said));
  if (answer.go) return goTo(answer.go, said);
  for (const [name, value] of Object.entries(answer.fields ?? {})) form.elements[name].value = value;
  show(form, said, "done");
}

async function submit(form, button) {
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  show(form, "");
  await send(form, button).catch((error) => show(form, error.message, "failed"));
  form.ariaBusy = null;
}

document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  event.preventDefault();
  submit(event.target);
});

// A second way to send a form. It is no submit button, so that Enter never picks it.
document.addEventListener("click", ({ target }) => {
  if (target.dataset.action && target.form.reportValidity()) submit(target.form, target);
});

document.addEventListener("input", ({ target }) => {
  if (target.form?.querySelector(".outcome.done")) show(target.form, "");
});

for (const place of document.querySelectorAll("[data-job]")) {
  followJob(place, place.dataset.job).then(
    (outcome) => goTo(location.href, "quiet" in place.dataset ? "" : outcome),
    (error) => ("quiet" in place.dataset && error.status ? location.reload() : show(place, error.message, "failed")),
  );
}

const news = sessionStorage.getItem("news");
sessionStorage.removeItem("news");
if (news) {
  const note = Object.assign(document.createElement("p"), { className: "card", role: "status", textContent: news });
  document.querySelector(".page")?.prepend(note);
}
