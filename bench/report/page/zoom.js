
// Zoom is the stretch of an axis that a picture shows. It adds a button that leads back, and keys.
class Zoom {
  range = null; // null for the whole
  whole = [0, 1];

  // node holds the picture, least is the shortest stretch, and changed is called after each move.
  constructor(node, label, least, changed) {
    Object.assign(this, { least, changed });
    this.button = el("button", { type: "button", class: "unzoom", hidden: "", onclick: () => { this.set(null); node.focus(); } }, "Zoom out");
    fill(node, {
      tabindex: 0, role: "group", "aria-label": `${label}. Plus and minus zoom, the arrows move, and 0 shows all.`,
      onkeydown: (event) => this.press(event), ondblclick: () => this.set(null),
    }, [this.button]);
  }

  get shown() { return this.range ?? this.whole; }

  reset() {
    this.range = null;
    this.button.hidden = true;
  }

  set(range) {
    const [first, last] = this.whole, length = range ? Math.max(range[1] - range[0], this.least) : Infinity;
    this.reset();
    if (length < last - first) {
      const from = clamp(range[0], first, last - length);
      this.range = [from, from + length];
      this.button.hidden = false;
    }
    this.changed();
  }

  press(event) {
    const [from, to] = this.shown, quarter = (to - from) / 4;
    const closer = [from + quarter, to - quarter];
    const range = {
      "+": closer, "=": closer, "-": [from - 2 * quarter, to + 2 * quarter], 0: null, Escape: null,
      ArrowLeft: [from - quarter, to - quarter], ArrowRight: [from + quarter, to + quarter],
    }[event.key];
    if (range === undefined || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    this.set(range);
  }
}
