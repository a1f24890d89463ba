
// ValuePlot draws a number over the run. Zooming asks for the range again, in more detail.
class ValuePlot extends Chart {
  points = [];

  constructor(whole, go) {
    super("plot", {
      x: { incrs: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9].flatMap((power) => [1, 2, 5].map((m) => m * 10 ** power)), space: 80, values: (_, ticks) => ticks.map(number) },
      y: { size: 76, values: (_, ticks) => ticks.map((t) => `${+t.toPrecision(7)}`) },
      series: [{ stroke: () => themeColour("accent"), width: 1.5, paths: uPlot.paths.stepped({ align: 1 }), points: { show: false } }],
    });
    const area = () => this.plot.over.getBoundingClientRect();
    this.zoom = new Zoom(this.node, {
      label: "Plot", least: 10, plot: area, changed: () => this.load(this.path),
      clicked: (event) => go(Math.round(this.plot.posToVal(event.clientX - area().left, "x"))),
    });
    this.zoom.whole = whole;
    byId("plot-exact").onclick = () => this.load(this.path, "plot");
  }

  xRange() { return this.zoom?.shown ?? [0, 1]; }

  yRange(low, high) { return low == null ? [0, 1] : uPlot.rangeNum(low, high, 0.1, true); }

  describe(index) { return `frame ${number(this.points[index].frame)}: ${+this.points[index].value.toPrecision(9)}`; }

  decorate() {
    const [from, to] = this.xRange();
    if (!(this.marked >= from && this.marked <= to)) return;
    const x = Math.round(this.plot.valToPos(this.marked, "x")) + 0.5;
    this.paint("text", (ctx) => {
      ctx.moveTo(x, 0);
      ctx.lineTo(x, this.plot.bbox.height / uPlot.pxRatio);
    });
  }

  mark(frame) {
    this.marked = frame;
    this.plot.redraw(false);
  }

  load(path, verb = "sample") {
    if (path !== this.path) this.zoom.reset();
    const [first, last] = this.zoom.shown.map((frame) => nearestFrame(Math.round(frame)));
    return job(`Plotting ${path}`, async (signal) => {
      const plot = await question(`${verb} ${first}-${last} ${path}`, signal);
      byId("plot-section").hidden = false;
      if (path !== this.path) byId("plot-section").scrollIntoView({ block: "nearest" });
      Object.assign(this, { path, points: plot.points });
      this.plot.setSize(this.size()); // it had no width while it was hidden
      byId("plot-exact").hidden = !plot.sampled;
      show("plot-path", plot.path);
      show("plot-note", `${plot.sampled ? "sampled at keyframes, so a short peak may be missing" : "every frame"} · click to go there, drag to zoom`);
      this.plot.setData([plot.points.map((p) => p.frame), plot.points.map((p) => p.value)]);
      say("note", `Plotted ${plot.path}.`);
    });
  }
}
