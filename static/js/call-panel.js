// The controls of a call, in the Lounge and on the voice card.

import { Call } from "./call.js";

const panel = document.querySelector(".call");
const part = (name) => panel.querySelector(`.${name}`);
const { address, conversation, name } = panel.dataset;
const STATES = {
  idle: "",
  connecting: "Connecting",
  reconnecting: "Reconnecting",
  listening: "Listening",
  hearing: "Listening",
  thinking: `${name} is thinking`,
  speaking: `${name} is speaking`,
};
const buttons = [...document.querySelectorAll("[data-call]")];
let call;
let awake;

const view = {
  state(state) {
    const hadFocus = buttons.includes(document.activeElement);
    panel.dataset.state = state;
    if (hadFocus) buttons.find((each) => each.offsetParent)?.focus({ preventScroll: true });
    part("call-state").textContent = state === "listening" && !call.handsFree ? "Hold the button to talk" : STATES[state];
    for (const button of buttons) {
      if (button.dataset.call === "toggle") button.ariaLabel = state === "idle" ? `Call ${name}` : "Hang up";
    }
  },
  caption: (who, text) => Object.assign(part("caption"), { className: `caption ${who}`, textContent: text }),
  say: (words) => (part("call-note").textContent = words),
};

// The lock is lost whenever the page is hidden.
async function stayAwake() {
  if (call && !document.hidden) awake = await navigator.wakeLock?.request("screen").catch(() => null);
}

async function toggle() {
  if (call) return call.hangUp();
  call = new Call(address, conversation, view);
  call.handsFree = !part("push").checked;
  view.say("");
  stayAwake();
  await call.run().catch((error) => view.say(error.message));
  call = null;
  awake?.release();
  view.state("idle");
  view.caption("", "");
}

for (const button of buttons) button.addEventListener("click", toggle);
document.addEventListener("visibilitychange", stayAwake);
addEventListener("pagehide", () => call?.hangUp());

part("push").checked = localStorage.getItem("push-to-talk") === "true";
part("push").addEventListener("change", ({ target }) => {
  localStorage.setItem("push-to-talk", target.checked);
  call?.setHandsFree(!target.checked);
  view.state(panel.dataset.state);
});

const talk = part("hold");
talk.addEventListener("contextmenu", (event) => event.preventDefault());
talk.addEventListener("pointerdown", ({ pointerId }) => {
  talk.setPointerCapture(pointerId);
  call?.press(true);
});
talk.addEventListener("keydown", ({ key }) => [" ", "Enter"].includes(key) && call?.press(true));
for (const kind of ["pointerup", "pointercancel", "keyup", "blur"]) talk.addEventListener(kind, () => call?.press(false));
