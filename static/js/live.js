// A part of the page marked data-live is fetched again for as long as the house marks it so.
import { pause } from "./ask.js";
import { morph } from "./morph.js";

const part = document.getElementById("live");

while (part && "live" in part.dataset) {
  await pause(700);
  if (document.hidden) continue;
  const page = await fetch(location.href).then((response) => response.text(), () => "");
  const fresh = new DOMParser().parseFromString(page, "text/html").getElementById("live");
  if (fresh && !part.querySelector("[aria-busy], .outcome.failed[role=status]")) morph(part, fresh);
}
