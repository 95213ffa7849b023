// A page can be used before its modules have run. What is done to it meanwhile is told to them once they have.
{
  const loading = new AbortController();
  let missed = [];

  function hold(event) {
    event.stopImmediatePropagation();
    if (event.type === "submit") event.preventDefault();
    // Only the last of a kind counts, so that Enter does not send what was typed after it.
    missed = [...missed.filter(({ type, target }) => type !== event.type || target !== event.target), event];
  }

  function tell(event) {
    if (event.type === "submit") event.target.requestSubmit();
    else if (event.type === "keydown") event.target.dispatchEvent(new KeyboardEvent("keydown", event));
    // A plain Event does not tick a box or follow a link a second time.
    else event.target.dispatchEvent(new Event(event.type, { bubbles: true }));
  }

  for (const kind of ["click", "keydown", "change", "submit"]) {
    addEventListener(kind, hold, { capture: true, signal: loading.signal });
  }
  // Nor does a button send what was typed after it was pressed.
  const sends = ({ type, target }) => type === "submit" || (type === "click" && target.closest("button"));
  addEventListener("input", () => (missed = missed.filter((event) => !sends(event))), { signal: loading.signal });
  addEventListener("DOMContentLoaded", () => {
    loading.abort();
    missed.forEach(tell);
  });
}
