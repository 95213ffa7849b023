// What calls, dictation and reading aloud share.

import { ask, pause } from "./ask.js";
import { Player } from "./player.js";

export async function openMicrophone() {
  if (!navigator.mediaDevices) throw new Error("The microphone needs a secure address. See Phone in the Well-Being Center.");
  const audio = { echoCancellation: true, noiseSuppression: true, channelCount: 1 };
  return navigator.mediaDevices.getUserMedia({ audio }).catch(({ name }) => {
    throw new Error(name === "NotAllowedError" ? "The browser was not allowed to use the microphone." : "No microphone could be opened.");
  });
}

export const closeMicrophone = (stream) => stream?.getTracks().forEach((track) => track.stop());

// Has the house download and load what is needed, saying how far it is.
export async function getReady(address, say) {
  const { job } = await ask(address, {});
  for (let wait = 30; ; wait = 200) {
    await pause(wait);
    const { text, fraction, outcome } = await ask(`/jobs/${job}`);
    if (outcome !== null) return say("");
    say(`${text}…${fraction === null ? "" : ` ${Math.round(fraction * 100)}%`}`);
  }
}

async function* linesOf(response) {
  if (!response.ok) throw new Error((await response.json()).error.message);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let held = "", piece; !(piece = await reader.read()).done; ) {
    const lines = (held + piece.value).split("\n");
    held = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

let reading;

// One thing is read at a time, and pressing its button again stops it.
export async function readAloud(button, ready, address, say) {
  const again = reading?.button === button;
  reading?.stop();
  if (again) return;
  const [player, request] = [new Player(), new AbortController()];
  const stop = () => {
    request.abort();
    player.close();
    button.ariaPressed = "false";
    if (reading?.stop === stop) reading = null;
  };
  reading = { button, stop };
  button.ariaPressed = "true";
  try {
    await getReady(ready, say);
    for await (const clip of linesOf(await fetch(address, { signal: request.signal }))) {
      if (clip.error) throw new Error(clip.error.message);
      if (clip.notice) say(clip.notice);
      player.add(clip);
    }
    while (player.unplayed > 0.01 && !request.signal.aborted) await pause(100);
  } catch (error) {
    if (!request.signal.aborted) say(error.message);
  }
  stop();
}
