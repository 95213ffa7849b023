// Loaded into Letta Code before it starts. It joins a port on the cage's own loopback to the house's socket.
const net = require("node:net");

net
  .createServer((near) => {
    const far = net.connect("/hands/door");
    for (const [one, other] of [[near, far], [far, near]]) one.on("error", () => other.destroy()).pipe(other);
  })
  .on("error", () => {}) // a second copy of Node finds the port taken by the first
  .listen(8099, "127.0.0.1")
  .unref();
