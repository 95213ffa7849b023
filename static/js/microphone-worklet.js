// Brings the microphone down to 16,000 sixteen-bit samples a second, in frames of 32 ms.

const [RATE, FRAME] = [16000, 512];

registerProcessor(
  "microphone",
  class extends AudioWorkletProcessor {
    frame = new Int16Array(FRAME);
    filled = 0;
    sum = 0;
    weight = 0;

    process([[samples = []]]) {
      const span = sampleRate / RATE;
      for (const sample of samples) {
        // Each new sample is the mean of the stretch that it stands for.
        for (let left = 1; left > 1e-9; ) {
          const share = Math.min(left, span - this.weight);
          this.sum += sample * share;
          this.weight += share;
          left -= share;
          if (this.weight > span - 1e-9) this.emit(this.sum / span);
        }
      }
      return true;
    }

    emit(value) {
      this.frame[this.filled++] = Math.max(-1, Math.min(1, value)) * 32767;
      this.sum = this.weight = 0;
      if (this.filled < FRAME) return;
      this.port.postMessage(this.frame.slice().buffer);
      this.filled = 0;
    }
  },
);
