// Dictating a message, and having a reply read aloud.

import { ask } from "./ask.js";
import { closeMicrophone, getReady, openMicrophone, readAloud } from "./voice.js";

const { address, conversation } = document.querySelector(".call").dataset;
const say = (words) => (document.querySelector(".call-note").textContent = words);
const [button, field] = ["dictate", "message"].map((id) => document.getElementById(id));
let recorder;

document.getElementById("exchanges").addEventListener("click", ({ target }) => {
  if (!("aloud" in target.dataset)) return;
  const query = new URLSearchParams({ conversation, exchange: target.closest(".exchange").dataset.id });
  readAloud(target, `${address}/ready?to=speak`, `${address}/aloud?${query}`, say);
});

async function dictate() {
  const stream = await openMicrophone();
  recorder = new MediaRecorder(stream);
  const recorded = new Promise((done) => (recorder.ondataavailable = ({ data }) => done(data)));
  recorder.start();
  say("Listening. Press the microphone again when you have finished.");
  const recording = await recorded;
  closeMicrophone(stream);
  await getReady(`${address}/ready?to=hear`, say);
  say("Writing it down…");
  const { text } = await ask("/voice/dictation", new File([recording], "dictation"));
  say(text ? "" : "No words were heard.");
  field.value = [field.value.trimEnd(), text].filter(Boolean).join(" ");
  field.dispatchEvent(new Event("input"));
  field.focus();
}

button.addEventListener("click", async () => {
  if (button.ariaPressed === "true") return recorder?.state === "recording" && recorder.stop();
  button.ariaPressed = "true";
  await dictate().catch((error) => say(error.message));
  button.ariaPressed = "false";
});
