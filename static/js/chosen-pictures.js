// Pictures that wait beside the composer. They reach the house only when the message is sent.
import { ask } from "./ask.js";

const LARGEST = 30e6;

export class ChosenPictures {
  files = new Map();

  constructor(tray, chooser, onTrouble) {
    Object.assign(this, { tray, onTrouble });
    if (!chooser) return;
    document.getElementById("attach").addEventListener("click", () => chooser.click());
    chooser.addEventListener("change", () => {
      this.add(chooser.files);
      chooser.value = "";
    });
    document.addEventListener("dragover", (event) => event.preventDefault());
    for (const kind of ["paste", "drop"]) {
      document.addEventListener(kind, (event) => {
        const { files, types } = event.clipboardData ?? event.dataTransfer;
        // A word processor puts a picture of the words on the clipboard along with them.
        if (!files.length || (kind === "paste" && types.includes("text/rtf"))) return;
        event.preventDefault();
        this.add(files);
      });
    }
  }

  add(files) {
    this.onTrouble(null);
    for (const file of files) {
      if (file.size > LARGEST) {
        this.onTrouble(new Error(`${file.name} is larger than 30 MB.`));
        continue;
      }
      const chip = Object.assign(document.createElement("button"), { textContent: file.name, ariaLabel: `Remove ${file.name}` });
      chip.addEventListener("click", () => this.remove([chip]));
      this.files.set(chip, file);
      this.tray.append(chip);
      // A browser that cannot draw it, as most cannot HEIC, keeps the name.
      createImageBitmap(file, { resizeHeight: 112 }).then((bitmap) => {
        const canvas = Object.assign(document.createElement("canvas"), { width: bitmap.width, height: bitmap.height });
        canvas.getContext("2d").drawImage(bitmap, 0, 0);
        chip.replaceChildren(canvas);
      }, () => {});
    }
  }

  remove(chips) {
    for (const chip of chips) {
      this.files.delete(chip);
      chip.remove();
    }
  }

  // Gives their paths in the gallery to `send`, and lets go of them once it has succeeded.
  async sendWith(address, send) {
    const [chips, paths] = [[...this.files.keys()], []];
    for (const file of [...this.files.values()]) {
      const { path } = await ask(address, file).catch((error) => Promise.reject(new Error(`${file.name}: ${error.message}`)));
      paths.push(path);
    }
    await send(paths);
    this.remove(chips);
  }
}
