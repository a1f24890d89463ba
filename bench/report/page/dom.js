
// Every piece of a page is made here, from nodes and never from markup, so a
// name is always text.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") listen(node, { ...node.handlers, [name.slice(2)]: value });
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

// Handlers are kept on the node, so that morph can hand it new ones.
function listen(node, handlers) {
  node.handlers = handlers;
  for (const type in handlers) node.addEventListener(type, dispatch);
}

function dispatch(event) {
  event.currentTarget.handlers?.[event.type]?.(event);
}

function el(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const byId = (id) => document.getElementById(id);

// show gives a node, or the one with an id, new children. It changes only what differs, so focus, scrolling and
// selected text survive. A child is matched by its data-key if it has one, and otherwise by its place.
function show(target, ...children) {
  const node = typeof target === "string" ? byId(target) : target, focused = document.activeElement;
  morphChildren(node, fill(document.createDocumentFragment(), null, children));
  if (focused !== document.activeElement && focused?.isConnected) focused.focus({ preventScroll: true });
  return node;
}

function morphChildren(node, wanted) {
  const keyOf = (child) => child.dataset?.key;
  const keyed = new Map([...node.childNodes].map((child) => [keyOf(child), child]));
  let next = node.firstChild;
  for (const fresh of [...wanted.childNodes]) {
    const key = keyOf(fresh), old = key === undefined ? next : keyed.get(key);
    const same = old?.nodeName === fresh.nodeName && keyOf(old) === key;
    keyed.delete(key);
    if (same) morph(old, fresh);
    if (same && old === next) next = next.nextSibling;
    else node.insertBefore(same ? old : fresh, next);
  }
  while (next?.nextSibling) next.nextSibling.remove();
  next?.remove();
}

function morph(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    // Text that is selected holds still, so that it can be copied.
    if (old.data !== fresh.data && (getSelection().isCollapsed || !getSelection().containsNode(old, true))) old.data = fresh.data;
    return;
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  if (old.type === "checkbox") old.checked = fresh.checked;
  listen(old, fresh.handlers);
  morphChildren(old, fresh);
}

function table(headings, rows) {
  const cell = (tag) => (content) => (content?.localName === tag ? content : el(tag, null, content));
  return el("table", null,
    el("thead", null, el("tr", null, headings.map(cell("th")))),
    el("tbody", null, rows.map((row) => el("tr", null, row.map(cell("td"))))));
}

const note = (...text) => el("span", { class: "note" }, text);
const swatch = (colour) => el("i", { class: "swatch", style: `background:${colour}` });
