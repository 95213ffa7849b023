// The forms that add a model.

import { ask } from "./ask.js";
import { show, valuesOf } from "./forms.js";

const other = document.querySelector("[data-other]");
other.form.addEventListener("change", () => {
  const source = other.form.querySelector("[name=builtin]:not([type=radio])");
  source.disabled = source.closest("label").hidden = !other.checked;
});

for (const button of document.querySelectorAll("[data-list-offers]")) {
  const { form } = button;
  const { provider, url, model, key } = form.elements;

  const suggestAddress = () => url && (url.value = provider.selectedOptions[0].dataset.url);
  if (!url?.value) suggestAddress();
  let chosen = provider.value;
  provider.addEventListener("change", () => {
    if (provider.value === chosen) return; // it was chosen before this script came
    chosen = provider.value;
    suggestAddress();
    key.value = ""; // a key typed for one provider must not go to another
    model.list.replaceChildren();
  });

  button.addEventListener("click", async () => {
    show(form, "Asking the server…");
    try {
      const { offers } = await ask("/models/offers", valuesOf(form));
      model.list.replaceChildren(...offers.map((offer) => new Option(offer, offer)));
      if (offers.length === 1) [model.value] = offers;
      const few = offers.length <= 8 ? `: ${offers.join(", ")}` : "";
      show(form, offers.length ? `The server has ${offers.length}${few}.` : "The server has no models.");
      model.focus();
    } catch (error) {
      show(form, error.message, "failed");
    }
  });
}
