// Where the Steward writes. A draft stays in this browser until the house has said that it has the message.

import { newRequestId } from "./ask.js";

export class Composer {
  constructor(field, editingNote, storageKey, send, hasPictures) {
    Object.assign(this, { field, editingNote, storageKey, send, hasPictures });
    const draft = JSON.parse(sessionStorage.getItem(storageKey) ?? localStorage.getItem(storageKey)) ?? {};
    // On a slow connection, something may have been typed before this script arrived.
    this.joinedToADraft = Boolean(field.value && draft.text);
    this.show(field.value ? { text: (draft.text ?? "") + field.value } : draft);
    field.addEventListener("input", () => this.keep({ ...this.draft, text: field.value, requestId: undefined }));
    field.addEventListener("keydown", (event) => {
      const hasKeyboard = matchMedia("(pointer: fine)").matches || event.ctrlKey || event.metaKey;
      if (event.key === "Escape") this.cancelEdit();
      if (event.key !== "Enter" || event.shiftKey || event.isComposing || !hasKeyboard) return;
      event.preventDefault();
      // Pressed before this script arrived, Enter has also left a line break.
      if (!event.isTrusted) this.keep({ ...this.draft, text: field.value.replace(/\n$/, "") });
      this.submit(event);
    });
    editingNote.querySelector("button").addEventListener("click", () => this.cancelEdit());
  }

  edit(exchange, text) {
    this.keep({ text, redo: exchange, setAside: this.draft.redo ? this.draft.setAside : this.draft.text });
    this.field.focus();
  }

  cancelEdit() {
    if (this.draft.redo) this.keep({ text: this.draft.setAside });
  }

  async submit(event) {
    if (this.joinedToADraft && !event.isTrusted) return; // it was pressed before the draft could be seen
    if (!(this.field.value.trim() || this.hasPictures()) || this.sending) return;
    // The id is kept with the draft, so that sending again after a lost answer cannot say it twice.
    this.keep({ ...this.draft, requestId: this.draft.requestId ?? newRequestId() });
    const { text = "", redo, requestId, setAside } = this.draft;
    this.sending = true;
    const refusal = await this.send({ text, redo, request_id: requestId });
    this.sending = false;
    if (!refusal) {
      const typedSince = this.field.value.startsWith(text) ? this.field.value.slice(text.length) : this.field.value;
      this.keep({ text: (setAside ?? "") + typedSince });
    } else if (refusal.status === 409 && redo) {
      this.keep({ text: [text, setAside].filter(Boolean).join("\n\n") });
    }
  }

  keep(draft) {
    this.show(draft);
    // Each tab keeps its own draft, and the browser keeps the latest for when the tab is gone.
    for (const storage of [sessionStorage, localStorage]) {
      if (draft.text || draft.setAside) storage.setItem(this.storageKey, JSON.stringify(draft));
      else storage.removeItem(this.storageKey);
    }
  }

  show(draft) {
    this.draft = draft;
    if (this.field.value !== (draft.text ?? "")) this.field.value = draft.text ?? "";
    this.editingNote.hidden = !draft.redo;
    this.field.style.height = "auto";
    this.field.style.height = `${this.field.scrollHeight}px`;
  }
}
