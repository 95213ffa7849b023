import { show } from "./forms.js";
import { readAloud } from "./voice.js";

const button = document.querySelector("[data-preview]");
button.addEventListener("click", () => {
  const query = new URLSearchParams({ voice: button.form.elements.voice.value });
  readAloud(button, `/house/voices/ready?${query}`, `${button.dataset.preview}?${query}`, (words) => show(button.form, words));
});
