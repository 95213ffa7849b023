// Changes only the nodes that differ, so that a selection, the focus and an open fold survive a streaming reply.
export function morph(shown, fresh) {
  if (shown.nodeName !== fresh.nodeName || shown.dataset?.key !== fresh.dataset?.key) return shown.replaceWith(fresh);
  if (shown.nodeType === Node.TEXT_NODE) {
    if (fresh.data.startsWith(shown.data)) shown.appendData(fresh.data.slice(shown.length));
    else shown.data = fresh.data;
    return;
  }
  if (shown.open) fresh.open = true;
  if (shown.classList.contains("sought")) fresh.classList.add("sought");
  if (shown.isEqualNode(fresh)) return;
  for (const name of shown.getAttributeNames()) if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  const [old, wanted] = [[...shown.childNodes], [...fresh.childNodes]];
  wanted.forEach((node, index) => (old[index] ? morph(old[index], node) : shown.append(node)));
  for (const node of old.slice(wanted.length)) node.remove();
}
