
// Chart is a uPlot that fills its element, with a line of text for the point under the cursor.
class Chart {
  period = 0;

  constructor(id, { x, y, series }) {
    this.node = byId(id);
    const readout = el("div", { class: "readout", hidden: "" });
    const axis = (own) => ({
      stroke: () => themeColour("faint"), font: `12px ${fontFamily}`,
      grid: { stroke: () => themeColour("line"), width: 1 }, ticks: { show: false }, ...own,
    });
    this.plot = new uPlot({
      ...this.size(), legend: { show: false }, padding: [10, 20, 0, 0],
      cursor: {
        y: false, drag: { x: false, y: false }, bind: { mousedown: () => null, dblclick: () => null },
        dataIdx: ({ cursor }) => this.indexNear(cursor.left, cursor.top),
      },
      // Without a range the time axis would be left out, and with it the room for the label of 0.
      scales: { x: { time: false, range: (_, low, high) => this.xRange(low, high) }, y: { range: (_, low, high) => this.yRange(low, high) } },
      axes: [axis({ size: 26, ...x }), axis({ size: 62, values: (_, ticks) => ticks.map((t) => duration(t, true)), ...y })],
      series: [{}, ...series],
      hooks: {
        draw: [() => this.decorate()],
        setCursor: [({ cursor: { left, top } }) => {
          const index = left < 0 ? null : this.indexNear(left, top);
          readout.hidden = index == null;
          if (!readout.hidden) readout.textContent = this.describe(index);
        }],
      },
    }, [[], ...series.map(() => [])], this.node);
    this.node.append(readout);
    new ResizeObserver(() => this.plot.setSize(this.size())).observe(this.node);
  }

  indexNear(left) { return this.plot.data[0].length > 0 ? this.plot.posToIdx(left) : null; }

  size() { return { width: this.node.clientWidth, height: 220 }; }

  yRange(low, high) { return [0, this.top(high)]; }

  // The deadline is in view unless it would flatten the data.
  top(high) { return 1.08 * (high * 4 > this.period ? Math.max(high, this.period) : high) || 1.08 * this.period || 1e6; }

  // paint lends the canvas, in the page's pixels from the plot's corner.
  paint(colour, draw) {
    const { ctx, bbox } = this.plot;
    ctx.save();
    ctx.setTransform(uPlot.pxRatio, 0, 0, uPlot.pxRatio, bbox.left, bbox.top);
    Object.assign(ctx, { strokeStyle: themeColour(colour), fillStyle: themeColour(colour), lineWidth: 1, font: `12px ${fontFamily}` });
    ctx.setLineDash([]);
    ctx.beginPath();
    draw(ctx, bbox.width / uPlot.pxRatio);
    ctx.stroke();
    ctx.restore();
  }

  decorate() {
    if (!this.period || !(this.period <= this.plot.scales.y.max)) return;
    const y = Math.round(this.plot.valToPos(this.period, "y")) + 0.5;
    this.paint("bad", (ctx, width) => {
      ctx.setLineDash([5, 4]);
      ctx.moveTo(0, y);
      ctx.lineTo(width, y);
      Object.assign(ctx, { textAlign: "left", textBaseline: "bottom" });
      ctx.fillText("deadline", 4, y - 2);
    });
  }
}

const line = (colour, more) => ({ stroke: () => themeColour(colour), width: 1.25, points: { show: false }, ...more });
const area = { fill: () => themeColour("accent") + "22" };

// SeriesChart shows each frame's latency, and rings the chosen frame. It tells choose of a click on a point.
class SeriesChart extends Chart {
  points = [];
  chosen = null;

  constructor(choose) {
    super("series", {
      x: { space: 80, values: (_, ticks) => ticks.map((t) => duration(t, true)) },
      series: [
        line("accent", { ...area, points: { show: (plot) => plot.data[0].length === 1 } }),
        line("bad", { paths: () => null, points: { show: true, size: 6, fill: () => themeColour("bad") } }),
      ],
    });
    const plot = () => this.plot.over.getBoundingClientRect();
    this.zoom = new Zoom(this.node, {
      label: "Frame latency", least: 1000, plot, changed: () => this.plot.setData(this.plot.data),
      clicked: ({ clientX, clientY }) => this.points.length > 0 && choose(this.points[this.indexNear(clientX - plot().left, clientY - plot().top)]),
    });
  }

  xRange() { return this.zoom?.shown ?? [0, 1]; }

  position({ at, latency }) { return [this.plot.valToPos(at, "x"), this.plot.valToPos(latency, "y")]; }

  // Many frames share a pixel, so the one meant is the closest to the cursor among those a few pixels to either side.
  indexNear(left, top) {
    const reach = 12;
    let best = super.indexNear(left), least = Infinity;
    for (let i = this.plot.posToIdx(left - reach), last = this.plot.posToIdx(left + reach); best != null && i <= last; i++) {
      const [x, y] = this.position(this.points[i]), distance = Math.hypot(x - left, y - top);
      if (distance < least && Math.abs(x - left) <= reach) [best, least] = [i, distance];
    }
    return best;
  }

  describe(index) {
    const p = this.points[index];
    return `frame ${p.frame} · ${duration(p.latency)}` + (p.cause ? ` · ${describeBlame(p)}` : "");
  }

  decorate() {
    super.decorate();
    const [from, to] = this.xRange(), frame = this.chosen;
    if (!frame || frame.due < from || frame.due > to) return;
    this.paint("text", (ctx) => {
      ctx.lineWidth = 2;
      ctx.arc(...this.position({ at: frame.due, latency: frame.end - frame.due }), 7, 0, 2 * Math.PI);
    });
  }

  mark(frame) {
    this.chosen = frame;
    this.plot.setData(this.plot.data);
  }

  draw({ run, period }) {
    const points = (this.points = run.series ?? []), first = points[0]?.at ?? 0, last = points.at(-1)?.at ?? 0;
    this.period = period;
    this.zoom.whole = [first, last > first ? last : first + (period || points[0]?.latency || 1e9)];
    this.plot.setData([points.map((p) => p.at), points.map((p) => p.latency), points.map((p) => (p.missed ? p.latency : null))]);
    const each = points.reduce((most, p) => Math.max(most, (p.others ?? 0) + 1), 1);
    show("series-note", period > 0 ? "deadline to end" : "start to end", each > 1 && ` · the slowest of up to ${number(each)} in a row`,
      " · click a frame · drag, or press + and −, to zoom");
  }
}

// CurveChart shows latency by percentile. Its axis counts nines, so that the tail has room.
class CurveChart extends Chart {
  constructor() {
    super("curve", {
      x: {
        splits: (_, axis, low, high) => [Math.log10(2), 1, 2, 3, 4, 5, 6].filter((x) => x <= high && (x >= 1 || high < 4)),
        values: (_, ticks) => ticks.map((x) => "p" + +(100 - 100 / 10 ** x).toFixed(4)),
      },
      series: [line("accent", { ...area, width: 2 }), line("faint", { width: 2, dash: [4, 3] })],
    });
  }

  xRange() { return [0, this.plot?.data[0].at(-1) || 1]; }

  describe(i) {
    const { curve, baseline } = this.run, theirs = baseline?.curve?.[i];
    return `p${+curve[i].percent.toPrecision(6)} · ${duration(curve[i].latency)}` + (theirs ? ` · ${baseline.name}: ${duration(theirs.latency)}` : "");
  }

  draw({ run, period }) {
    const ours = run.curve ?? [], theirs = run.baseline?.curve ?? [];
    Object.assign(this, { run, period });
    this.plot.setData([
      ours.map((p) => -Math.log10(1 - p.percent / 100)), ours.map((p) => p.latency), ours.map((_, i) => theirs[i]?.latency ?? null),
    ]);
    show("curve-note", theirs.length > 0 && [el("i", { class: "key" }), "Framerail", el("i", { class: "key dashed" }), run.baseline.name]);
  }
}
