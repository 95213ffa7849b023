// Shows that a letter has come. It caches nothing, and sees no page's requests.
addEventListener("push", (event) => event.waitUntil(registration.showNotification("A letter has come", { tag: "letter", icon: "/static/flame.svg" })));

addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(clients.openWindow("/?to=letters"));
});
