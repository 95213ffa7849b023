// The exchanges on the page. The house renders each one; this keeps them in order and the reader's place steady.
import { morph } from "./morph.js";

const idOf = (exchange) => Number(exchange?.dataset.id);
export const isBusy = (exchange) => ["queued", "running"].includes(exchange.dataset.state);

function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content.firstElementChild;
}

export class Transcript {
  // `below` lies over the end of the list, and grows with a draft or a call.
  constructor(list, below, onEnded) {
    Object.assign(this, { list, below, onEnded, belowHeight: below.offsetHeight });
    for (const exchange of list.children) this.markDay(exchange);
    new ResizeObserver(() => {
      if (this.grown && this.atEnd) this.scrollToEnd();
      this.belowHeight = below.offsetHeight;
    }).observe(below);
  }

  get oldest() {
    return idOf(this.list.firstElementChild);
  }

  get newest() {
    return idOf(this.list.lastElementChild);
  }

  // The exchange that is being answered, or is next to be.
  get busy() {
    return idOf(this.list.querySelector("[data-state=queued], [data-state=running]"));
  }

  get grown() {
    return Math.max(0, this.below.offsetHeight - this.belowHeight);
  }

  get atEnd() {
    return document.documentElement.scrollHeight - innerHeight - scrollY - this.grown < 60;
  }

  scrollToEnd() {
    scrollTo(0, document.documentElement.scrollHeight);
  }

  // Returns whether the page had to start afresh, because too much happened while it was disconnected.
  catchUp(pieces) {
    const first = pieces.length ? idOf(parse(pieces[0])) : Infinity;
    const shown = [...this.list.children];
    const stale = !(this.newest >= first) || shown.some((each) => idOf(each) < first && isBusy(each));
    if (stale) this.list.replaceChildren();
    this.update(pieces);
    return stale;
  }

  update(pieces) {
    const following = this.atEnd;
    for (const fresh of pieces.map(parse)) {
      const shown = document.getElementById(fresh.id);
      const wasBusy = !shown || isBusy(shown);
      if (shown) morph(shown, fresh);
      else if (!(idOf(fresh) < idOf(this.list.lastElementChild))) this.list.append(fresh);
      else continue;
      this.markDay(shown ?? fresh);
      if (wasBusy && !isBusy(shown ?? fresh)) this.onEnded(shown ?? fresh);
    }
    if (following) this.scrollToEnd();
  }

  append(pieces) {
    for (const exchange of pieces.map(parse).filter((each) => idOf(each) > this.newest)) {
      this.list.append(exchange);
      this.markDay(exchange);
    }
  }

  prepend(pieces) {
    const anchor = this.list.firstElementChild;
    const place = () => anchor.getBoundingClientRect().bottom;
    const before = place();
    const earlier = pieces.map(parse).filter((exchange) => idOf(exchange) < this.oldest);
    this.list.prepend(...earlier);
    for (const exchange of [...earlier, anchor]) this.markDay(exchange);
    scrollBy(0, place() - before);
  }

  markDay(exchange) {
    exchange.classList.toggle("first-of-day", exchange.dataset.day !== exchange.previousElementSibling?.dataset.day);
  }
}
