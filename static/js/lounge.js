// The Lounge: joins the transcript and the composer to the house.

import { ask, newRequestId, pause } from "./ask.js";
import { ChosenPictures } from "./chosen-pictures.js";
import { Composer } from "./composer.js";
import { Transcript } from "./transcript.js";

const element = (id) => document.getElementById(id);
const { address, conversation, newest, at } = element("main").dataset;
const route = (action, query = {}) => `${address}/${action}?${new URLSearchParams({ conversation, ...query })}`;
const hasKeyboard = matchMedia("(pointer: fine)").matches;
const SIGNED_OUT = 4401;

// After a jump to a date or a search hit, the page ends before the conversation does.
const inThePast = () => !element("later").hidden;

const transcript = new Transcript(element("exchanges"), document.querySelector(".hearthside"), (ended) => {
  const spoken = [...ended.querySelectorAll(".reply, .notice")].map((part) => part.textContent);
  element("announcer").textContent = spoken.join(" ");
});

function showTrouble(error) {
  Object.assign(element("trouble"), { hidden: !error, textContent: error?.message ?? "" });
}

function goToNewest() {
  if (inThePast()) location.assign(newest);
  else transcript.scrollToEnd();
}

// Resolves to the error, if there was one.
async function act(action, body, send = () => ask(route(action), body)) {
  if (hasKeyboard) composer.field.focus({ preventScroll: true });
  const error = await send().then(() => null, (refusal) => refusal);
  showTrouble(error);
  if (!error && action === "messages") setTimeout(goToNewest);
  return error;
}

const chosen = new ChosenPictures(element("chosen"), element("chooser"), showTrouble);
const say = (body) => act("messages", body, () => chosen.sendWith(route("pictures"), (pictures) => ask(route("messages"), { ...body, pictures })));
const composer = new Composer(element("message"), element("editing"), `draft:${conversation}`, say, () => chosen.files.size > 0);
element("send").addEventListener("click", (event) => {
  composer.submit(event);
  composer.field.focus();
});
element("stop").addEventListener("click", () => act("stop", { exchange: transcript.busy }));
element("newest").addEventListener("click", goToNewest);
addEventListener("scroll", () => (element("newest").hidden = transcript.atEnd && !inThePast()), { passive: true });

element("exchanges").addEventListener("click", ({ target }) => {
  if (!target.dataset.do) return;
  const exchange = target.closest(".exchange");
  const id = Number(exchange.dataset.id);
  if (target.dataset.do === "edit") composer.edit(id, exchange.querySelector(".said").textContent);
  else if (target.dataset.do === "retry") act("messages", { redo: id, request_id: newRequestId() });
  else act(target.dataset.do, { exchange: id });
});

function loadWhenNear(direction, query, place) {
  const button = element(direction);
  async function load() {
    if (button.ariaBusy || button.hidden) return;
    button.ariaBusy = "true";
    try {
      const { exchanges, more } = await ask(route(direction, query()));
      place(exchanges);
      button.hidden = !more;
    } catch (error) {
      showTrouble(error);
    }
    button.ariaBusy = null;
  }
  button.addEventListener("click", load);
  new IntersectionObserver((seen) => seen.at(-1).isIntersecting && load(), { rootMargin: "800px" }).observe(button);
}

function listen() {
  return new Promise((closed) => {
    const socket = new WebSocket(location.origin.replace("http", "ws") + route("live"));
    socket.onclose = closed;
    socket.onmessage = ({ data }) => {
      const { exchanges, more } = JSON.parse(data);
      element("connection").hidden = true;
      if (inThePast()) return;
      if (more === undefined) transcript.update(exchanges);
      else if (transcript.catchUp(exchanges)) element("earlier").hidden = !more;
      element("stop").hidden = !transcript.busy;
    };
  });
}

history.scrollRestoration = "manual";
const sought = element(`exchange-${at}`);
sought?.classList.add("sought");
if (sought) sought.scrollIntoView();
else transcript.scrollToEnd();
if (hasKeyboard && !sought) composer.field.focus();
loadWhenNear("earlier", () => ({ before: transcript.oldest }), (exchanges) => transcript.prepend(exchanges));
loadWhenNear("later", () => ({ after: transcript.newest }), (exchanges) => transcript.append(exchanges));

for (;;) {
  const { code } = await listen();
  // A refused socket does not say why, so ask in a way that does.
  const refusal = await ask(route("earlier", { before: 1 })).then(() => null, (error) => error);
  if (code === SIGNED_OUT || [401, 404, 409].includes(refusal?.status)) location.assign("/");
  element("connection").hidden = !refusal;
  await pause(1000);
}
