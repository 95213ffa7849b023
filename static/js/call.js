// One call: the microphone goes to the house, and speech comes back. It reconnects by itself.

import { pause } from "./ask.js";
import { Player } from "./player.js";
import { closeMicrophone, getReady, openMicrophone } from "./voice.js";

const [SIGNED_OUT, FRAMES_KEPT, SILENT_FOR] = [4401, 2000, 6000];

export class Call {
  // `view` has state(name), caption(who, text) and say(words).
  constructor(address, conversation, view) {
    Object.assign(this, { address, conversation, view, handsFree: true, pressed: false, unsent: [], number: 0 });
    this.id = crypto.getRandomValues(new Uint32Array(4)).join("-");
    this.player = new Player();
    this.input = new AudioContext();
  }

  async run() {
    this.view.state("connecting");
    const reporting = setInterval(() => this.report(), 100);
    try {
      await getReady(`${this.address}/ready?to=call`, this.view.say);
      await this.listen();
      while (!this.over) {
        if ((await this.connect()) === SIGNED_OUT) throw new Error("This device has been signed out.");
        if (!this.over) this.view.state("reconnecting");
        await pause(this.over ? 0 : 500);
      }
    } finally {
      clearInterval(reporting);
      this.hangUp();
    }
  }

  async listen() {
    if (this.over) return;
    await this.input.audioWorklet.addModule("/static/js/microphone-worklet.js");
    this.stream = await openMicrophone();
    if (this.over) return;
    const worklet = new AudioWorkletNode(this.input, "microphone", { numberOfOutputs: 0 });
    worklet.port.onmessage = ({ data }) => (this.handsFree || this.pressed) && this.send(data);
    this.input.createMediaStreamSource(this.stream).connect(worklet);
    this.stream.getTracks()[0].onended = () => this.view.say("The microphone has gone. Hang up and call again.");
  }

  connect() {
    const query = new URLSearchParams({ conversation: this.conversation, call: this.id, after: this.number });
    const socket = (this.socket = new WebSocket(`${location.origin.replace("http", "ws")}${this.address}/call?${query}`));
    this.heardAt = Date.now();
    return new Promise((closed) => {
      // A connection that has died without a word is given up as well.
      this.giveUp = (code) => {
        socket.onmessage = socket.onclose = null;
        this.connected = false;
        socket.close();
        closed(code);
      };
      socket.onclose = ({ code }) => this.giveUp(code);
      socket.onmessage = ({ data }) => this.receive(JSON.parse(data));
    });
  }

  // What is said while the line is down is kept, and sent when it is back.
  send(message) {
    const data = message instanceof ArrayBuffer ? message : JSON.stringify(message);
    if (this.connected) this.socket.send(data);
    else if (this.unsent.push(data) > FRAMES_KEPT) this.unsent.shift();
  }

  receive(message) {
    this.heardAt = Date.now();
    this.number = message.number ?? this.number;
    const { type, text } = message;
    if (type === "connected") this.begin(message.resumed);
    else if (type === "state") this.view.state((this.state = message.state));
    else if (type === "caption" || type === "heard") this.view.caption("person", text);
    else if (type === "trouble") this.view.say(text);
    else if (type === "hold") this.player.context.suspend().then(() => this.report());
    else if (type === "resume" && !this.pressed) this.player.context.resume();
    else if (type === "hush") this.player.hush();
    else if (type === "speech") this.play(message);
    if (type === "heard") this.view.say("");
  }

  begin(resumed) {
    if (!resumed) {
      this.number = 0;
      this.player.hush();
      this.player.context.resume();
    }
    this.connected = true;
    this.reported = null;
    this.view.state(this.state ?? "listening");
    this.send({ type: "mode", hands_free: this.handsFree });
    for (const data of this.unsent.splice(0)) this.socket.send(data);
  }

  play(clip) {
    if (clip.reply !== this.reply) this.player.hush();
    this.reply = clip.reply;
    this.player.add(clip);
    if (clip.notice) this.view.say(clip.notice);
  }

  report() {
    if (this.socket && Date.now() - this.heardAt > SILENT_FOR) this.giveUp();
    const { played, caption } = this.player;
    if (!played || played === this.reported) return;
    this.reported = played;
    this.view.caption("resident", caption);
    if (this.connected) this.send({ type: "played", reply: this.reply, seconds: played });
  }

  setHandsFree(handsFree) {
    this.handsFree = handsFree;
    this.send({ type: "mode", hands_free: handsFree });
    if (!handsFree) this.send({ type: "release" });
  }

  press(pressed) {
    if (pressed === this.pressed) return;
    this.pressed = pressed;
    if (pressed) this.player.context.suspend();
    this.send({ type: pressed ? "press" : "release" });
  }

  hangUp() {
    if (!this.over) {
      this.report();
      this.send({ type: "hang-up" });
      this.player.close();
      this.input.close();
    }
    this.over = true;
    this.giveUp?.();
    closeMicrophone(this.stream);
  }
}
