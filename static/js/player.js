// Playing clips of speech one after another, and knowing how much has been heard.

export class Player {
  // It must be made during a tap, or a phone will not let it sound.
  constructor() {
    Object.assign(this, { context: new AudioContext(), clips: [] });
    this.context.resume();
  }

  add({ rate, samples, text }) {
    const values = new Int16Array(Uint8Array.from(atob(samples), (letter) => letter.charCodeAt(0)).buffer);
    if (!values.length) return;
    const buffer = this.context.createBuffer(1, values.length, rate);
    buffer.copyToChannel(Float32Array.from(values, (value) => value / 32768), 0);
    const source = new AudioBufferSourceNode(this.context, { buffer });
    const last = this.clips.at(-1);
    const start = Math.max(this.context.currentTime, last ? last.start + last.seconds : 0);
    source.connect(this.context.destination);
    source.start(start);
    this.clips.push({ source, start, seconds: buffer.duration, text });
  }

  get played() {
    const now = this.context.currentTime;
    return this.clips.reduce((sum, { start, seconds }) => sum + Math.min(seconds, Math.max(0, now - start)), 0);
  }

  get unplayed() {
    return this.clips.reduce((sum, { seconds }) => sum + seconds, 0) - this.played;
  }

  get caption() {
    return this.clips.findLast(({ start }) => start < this.context.currentTime)?.text;
  }

  hush() {
    for (const { source } of this.clips.splice(0)) source.stop();
  }

  close() {
    if (this.context.state !== "closed") this.context.close();
  }
}
