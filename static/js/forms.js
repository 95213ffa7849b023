// Forms are sent as JSON without leaving the page, so that a refusal never costs what was typed.

import { ask, newRequestId, pause } from "./ask.js";

// What each field held when the page was opened or last saved. A form that sends only changes cannot undo a newer one.
const saved = new WeakMap([...document.querySelectorAll("input, select, textarea")].map((field) => [field, served(field)]));

function served(field) {
  return field.options ? ([...field.options].find((each) => each.defaultSelected) ?? field.options[0])?.value : field.defaultValue;
}

export function valuesOf(form, button) {
  const data = new FormData(form);
  const values = Object.fromEntries(data);
  for (const field of form.querySelectorAll("[name]:is(input, select, textarea)")) {
    const onlyIfChanged = "ifChanged" in field.dataset || "onlyChanges" in form.dataset;
    if (field.type === "number") values[field.name] ||= null;
    if ("many" in field.dataset) values[field.name] = data.getAll(field.name);
    if (onlyIfChanged && field.type !== "checkbox" && field.value === saved.get(field)) delete values[field.name];
    if (field.dataset.for && field.dataset.for !== button?.dataset.name) delete values[field.name];
  }
  return values;
}

// A form with a review is sent twice: first to see what would change, and then to save it.
function showReview(form, html) {
  if (!("review" in form.dataset)) return;
  form.querySelector(".review").innerHTML = html;
  form.querySelector("button span").textContent = html ? "Save these changes" : "Review changes";
  form.querySelector("button").classList.toggle("primary", Boolean(html));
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

export async function followJob(place, job) {
  for (;;) {
    const { text, fraction, outcome } = await ask(`/jobs/${job}`);
    if (outcome !== null) return outcome;
    showProgress(place, text, fraction);
    await pause(300);
  }
}

export function goTo(address, news) {
  if (news) sessionStorage.setItem("news", news);
  if (new URL(address, location).href !== location.href) return location.assign(address);
  sessionStorage.setItem("focus", controls().indexOf(document.activeElement));
  location.reload();
}

// Someone at the keyboard keeps their place across that reload.
const controls = () => [...document.querySelectorAll("main :is(input, button, select, textarea, summary)")];
controls()[sessionStorage.getItem("focus") ?? -1]?.focus({ preventScroll: true });
sessionStorage.removeItem("focus");

async function send(form, button) {
  const reviewing = "review" in form.dataset && !form.querySelector(".review").hasChildNodes();
  const address = (button?.dataset.action ?? form.getAttribute("action")) + (reviewing ? "?review=true" : "");
  const { draft } = form.dataset;
  // The id makes sending again, after a lost answer, harmless.
  if (draft) form.dataset.request ||= newRequestId();
  const answer = await ask(address, { ...valuesOf(form, button), request_id: form.dataset.request });
  if (draft) localStorage.removeItem(draft);
  const said = answer.job ? await followJob(form, answer.job) : answer.said;
  showReview(form, answer.review ?? "");
  if (answer.replace) return void (form.outerHTML = answer.replace);
  if (answer.go?.includes("{outcome}")) return goTo(answer.go.replace("{outcome}", said));
  if (answer.go || "thenReload" in form.dataset) return goTo(answer.go ?? location.href, said);
  for (const [name, value] of Object.entries(answer.fields ?? {})) form.elements[name].value = value;
  for (const field of form.elements) saved.set(field, field.value);
  show(form, said ?? "", "done");
}

// The house names a field as commands do, and a form has its own words for it.
function withLabels(form, problem) {
  const label = (name) => form.elements[name]?.labels?.[0]?.firstChild.textContent.trim();
  return problem.replace(/(?<=^|; )\w+(?=: )/g, (name) => label(name) || name);
}

async function submit(form, button) {
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  show(form, "");
  await send(form, button).catch((error) => show(form, withLabels(form, error.message), "failed"));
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
  if (target.form) showReview(target.form, "");
  if (target.form?.dataset.draft) {
    delete target.form.dataset.request;
    localStorage.setItem(target.form.dataset.draft, target.form.elements.text.value);
  }
});

for (const form of document.querySelectorAll("[data-draft]")) {
  form.elements.text.value ||= localStorage.getItem(form.dataset.draft) ?? "";
  if (form.elements.text.value) form.closest("details")?.setAttribute("open", "");
}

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
