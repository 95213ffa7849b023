// The page opens with what was last known, and then keeps itself up to date while it is being looked at.

import { ask, pause } from "./ask.js";

const state = document.getElementById("state");

for (;;) {
  if (!document.hidden && !state.contains(document.activeElement)) {
    await ask("/house/glance").then(
      ({ html }) => (state.innerHTML = html),
      (error) => (state.querySelector(".lead").textContent = error.message),
    );
  }
  await pause(10_000);
}
