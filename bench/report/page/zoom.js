
// Zoom is the stretch of an axis that a picture shows. It adds dragging, keys, and a button that leads back.
class Zoom {
  range = null; // null for the whole
  whole = [0, 1];

  // node holds the picture, and plot returns the left and right ends of its axis, in the window. least is the
  // shortest stretch. changed is called after each move, and clicked after a press that did not become a drag.
  constructor(node, { label, plot, least, changed, clicked }) {
    Object.assign(this, { node, plot, least, changed, clicked });
    this.band = el("div", { class: "band", hidden: "" });
    this.button = el("button", { type: "button", class: "unzoom", hidden: "", onclick: () => { this.set(null); node.focus(); } }, "Zoom out");
    fill(node, {
      tabindex: 0, role: "group", "aria-label": `${label}. Plus and minus zoom, the arrows move, and 0 shows all.`,
      onkeydown: (event) => this.press(event), onpointerdown: (event) => this.drag(event), ondblclick: () => this.set(null),
    }, [this.band, this.button]);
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

  // drag follows the pointer all over the window, so that it can end anywhere.
  drag(start) {
    if (start.button !== 0 || start.target === this.button) return;
    const { left, right } = this.plot(), dragging = new AbortController();
    const ends = (event) => [start.clientX, event.clientX].map((x) => clamp(x, left, right)).sort((a, b) => a - b);
    const on = (type, handle) => addEventListener(type, handle, { signal: dragging.signal });
    const drop = () => {
      dragging.abort();
      this.band.hidden = true;
    };
    on("pointermove", (event) => {
      const [low, high] = ends(event);
      Object.assign(this.band, { hidden: false, style: `left:${low - this.node.getBoundingClientRect().left}px;width:${high - low}px` });
    });
    on("pointercancel", drop);
    on("pointerup", (event) => {
      const [low, high] = ends(event), [from, to] = this.shown;
      drop();
      if (high - low > 4) this.set([low, high].map((x) => from + (to - from) * (x - left) / (right - left)));
      else this.clicked?.(event);
    });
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
