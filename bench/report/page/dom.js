
// Every piece of the page is made here, from nodes and never from markup, so a
// name is always text.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") node.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

function el(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function show(id, ...children) {
  const node = document.getElementById(id);
  node.replaceChildren();
  return fill(node, null, children);
}

function table(headings, rows) {
  const cell = (tag) => (content) => (content?.localName === tag ? content : el(tag, null, content));
  return el("table", null,
    el("thead", null, el("tr", null, headings.map(cell("th")))),
    el("tbody", null, rows.map((row) => el("tr", null, row.map(cell("td"))))));
}

const note = (text) => el("span", { class: "note" }, text);
const swatch = (colour) => el("i", { class: "swatch", style: `background:${colour}` });
const number = (n) => Math.round(n).toLocaleString("en");
const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const themeColour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

// duration has three significant digits; for an axis, it drops trailing zeros.
function duration(nanoseconds, forAxis) {
  let value = nanoseconds, unit = "ns";
  for (const larger of ["µs", "ms", "s"]) {
    if (Math.abs(value) < 999.5) break;
    [value, unit] = [value / 1000, larger];
  }
  if (forAxis) return value === 0 ? "0" : `${+value.toPrecision(6)} ${unit}`;
  return `${unit === "ns" || Math.abs(value) >= 999.5 ? Math.round(value) : value.toPrecision(3)} ${unit}`;
}

// clip shortens text to fit a width in pixels, roughly.
function clip(text, width) {
  const letters = [...text], room = Math.floor(width / 7);
  if (letters.length <= room) return text;
  return room < 4 ? "" : letters.slice(0, room - 1).join("") + "…";
}

const stageColours = ["#4a72e8", "#0e9a8e", "#dd7a14", "#8d5be0", "#d9488c", "#4d9a2f", "#1793c7", "#b08908", "#6469c9", "#b5603d"];
const stageColour = (index) => stageColours[index % stageColours.length];
const causeColours = {
  behind: "#98a2b3", wakeup: "#c9a20a", backlog: "#8d5be0", journal: "#b5603d", gather: "#1793c7",
  fastpath: "#0e9a8e", queue: "#dd7a14", work: "#4a72e8", gc: "#d9488c", preemption: "#5d6679",
};
const causeColour = (cause) => (Object.hasOwn(causeColours, cause) ? causeColours[cause] : causeColours.behind);
