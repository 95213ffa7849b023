// The switch with which a device asks to be told of letters. It shows only where the browser can be.
import { ask } from "./ask.js";
import { show } from "./forms.js";

const place = document.getElementById("push");
place.hidden = !("PushManager" in window && isSecureContext);

async function subscribe() {
  if ((await Notification.requestPermission()) !== "granted") throw new Error("This browser does not allow notifications from the house.");
  const registration = await navigator.serviceWorker.register("/static/js/push-worker.js");
  const worker = registration.installing ?? registration.waiting;
  if (worker) await new Promise((active) => worker.addEventListener("statechange", () => worker.state === "activated" && active()));
  await (await registration.pushManager.getSubscription())?.unsubscribe();
  const { key } = await ask("/push/key", {});
  return registration.pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: key });
}

place.querySelector("input").addEventListener("change", async ({ target }) => {
  try {
    show(place, (await ask("/push", { subscription: target.checked ? await subscribe() : null })).said, "done");
  } catch (error) {
    target.checked = !target.checked;
    show(place, error.message, "failed");
  }
});
