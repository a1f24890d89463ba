
const number = (n) => Math.round(n).toLocaleString("en");
const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const clamp = (x, low, high) => Math.min(Math.max(x, low), high);

// duration has three significant digits; for an axis, it drops trailing zeros.
function duration(nanoseconds, forAxis) {
  let value = nanoseconds, unit = "ns";
  for (const larger of ["µs", "ms", "s"]) {
    if (Math.abs(value) < 999.5) break;
    [value, unit] = [value / 1000, larger];
  }
  if (forAxis) return value === 0 ? "0" : `${+value.toPrecision(8)} ${unit}`;
  return `${unit === "ns" || Math.abs(value) >= 999.5 ? Math.round(value) : value.toPrecision(3)} ${unit}`;
}

// The fonts of pictures, as page.css sets them.
const fonts = { plain: "11.5px", on: "600 11.5px", name: "600 13px" };
const fontFamily = getComputedStyle(document.body).fontFamily;
const ruler = document.createElement("canvas").getContext("2d");

function textWidth(text, font) {
  ruler.font = `${font} ${fontFamily}`;
  return ruler.measureText(text).width;
}

// clip shortens text to a width in pixels. It cuts from the middle, since names in a series differ at their ends.
function clip(text, width, font) {
  const letters = [...text], whole = textWidth(text, font);
  if (whole <= width) return text;
  for (let kept = Math.floor(letters.length * width / whole); kept >= 5; kept--) {
    const short = `${letters.slice(0, Math.ceil(kept / 2)).join("")}…${letters.slice(-Math.floor(kept / 2)).join("")}`;
    if (textWidth(short, font) <= width) return short;
  }
  return "";
}

const themeColour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const stageColours = ["#4168dd", "#14b0a2", "#ee9231", "#8350d8", "#c9367b", "#62b342", "#2fa9dc", "#d1a517", "#5a5fc4", "#a9532f"];
const stageColour = (index) => stageColours[index % stageColours.length];
const causeColours = {
  behind: "#98a2b3", wakeup: "#e0b820", backlog: "#8350d8", journal: "#a9532f", rollback: "#d6409f", gather: "#2fa9dc",
  fastpath: "#14b0a2", queue: "#ee9231", work: "#4168dd", gc: "#c9367b", preemption: "#5d6679",
};
const causeColour = (cause) => (Object.hasOwn(causeColours, cause) ? causeColours[cause] : causeColours.behind);

const channels = (colour) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));

// tint mixes a share of white into a colour such as #4168dd.
function tint(colour, share) {
  return "#" + channels(colour).map((x) => Math.round(x + (255 - x) * share).toString(16).padStart(2, "0")).join("");
}

// inkOn gives black or white, whichever has more contrast with a colour.
function inkOn(colour) {
  const [red, green, blue] = channels(colour).map((x) => ((x / 255 + 0.055) / 1.055) ** 2.4);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.18 ? "#000" : "#fff";
}
