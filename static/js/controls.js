// Controls that act at once, with no form to send: switches, and a file that is put somewhere.

import { ask } from "./ask.js";
import { followJob, goTo, show } from "./forms.js";

document.addEventListener("change", async ({ target }) => {
  const { switch: address, on, off, put } = target.dataset;
  if (!address && !put) return;
  const place = target.closest(".card");
  try {
    const { go, said, job } = await ask(address ?? put, put ? target.files[0] : JSON.parse(target.checked ? on : off));
    show(place, (job ? await followJob(place, job) : said) ?? "", "done");
    if (go || "thenReload" in place.dataset) goTo(go ?? location.href);
  } catch (error) {
    if (address) target.checked = !target.checked;
    show(place, error.message, "failed").scrollIntoView({ block: "nearest" });
  }
});

for (const chooser of document.querySelectorAll("[data-read-into]")) {
  chooser.addEventListener("change", async () => (chooser.form.elements[chooser.dataset.readInto].value = (await chooser.files[0]?.text()) ?? ""));
}

document.querySelector("[data-print]")?.addEventListener("click", () => print());
