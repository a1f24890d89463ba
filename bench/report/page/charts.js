
// Chart is a uPlot that fills its element, with a line of text for the point under the cursor.
class Chart {
  constructor(id, options, describe) {
    this.node = document.getElementById(id);
    this.period = 0;
    const readout = el("div", { class: "readout", hidden: "" });
    const axis = (own) => ({
      stroke: () => themeColour("faint"), font: "12px " + getComputedStyle(document.body).fontFamily,
      grid: { stroke: () => themeColour("line"), width: 1 }, ticks: { show: false }, ...own,
    });
    this.plot = new uPlot({
      ...this.size(), legend: { show: false }, padding: [10, 20, 0, 0],
      cursor: { y: false, drag: { x: options.zooms, y: false }, ...options.cursor },
      // Without a range the time axis would be left out, and with it the room for the label of 0.
      scales: { x: { time: false, range: (_, low, high) => (high > low ? [low, high] : [low ?? 0, (low ?? 0) + 1]) }, y: { range: (_, low, high) => [0, this.top(high)] } },
      axes: [axis({ size: 26, ...options.x }), axis({ size: 62, values: (_, ticks) => ticks.map((t) => duration(t, true)) })],
      series: [{}, ...options.series],
      hooks: {
        draw: [(plot) => this.drawDeadline(plot)],
        setCursor: [({ cursor }) => {
          readout.hidden = cursor.idx == null;
          if (!readout.hidden) readout.textContent = describe(cursor.idx);
        }],
      },
    }, [[], ...options.series.map(() => [])], this.node);
    this.node.append(readout);
    new ResizeObserver(() => this.plot.setSize(this.size())).observe(this.node);
  }

  size() { return { width: this.node.clientWidth, height: 220 }; }

  // The deadline is in view unless it would flatten the data.
  top(high) { return 1.08 * (high * 4 > this.period ? Math.max(high, this.period) : high) || 1.08 * this.period || 1e6; }

  drawDeadline({ ctx, bbox, scales }) {
    if (!this.period || !(this.period <= scales.y.max)) return;
    const y = Math.round(this.plot.valToPos(this.period, "y", true));
    ctx.save();
    ctx.strokeStyle = ctx.fillStyle = themeColour("bad");
    ctx.lineWidth = devicePixelRatio;
    ctx.setLineDash([5 * devicePixelRatio, 4 * devicePixelRatio]);
    ctx.beginPath();
    ctx.moveTo(bbox.left, y);
    ctx.lineTo(bbox.left + bbox.width, y);
    ctx.stroke();
    Object.assign(ctx, { textAlign: "left", textBaseline: "bottom" });
    ctx.fillText("deadline", bbox.left + 4 * devicePixelRatio, y - 2 * devicePixelRatio);
    ctx.restore();
  }

  // A view that the reader has zoomed into stays where it is.
  set(period, data) {
    const { min, max } = this.plot.scales.x, [old] = this.plot.data;
    const zoomed = old.length > 1 && (min > old[0] || max < old.at(-1));
    this.period = period;
    this.plot.setData(data);
    if (zoomed) this.plot.setScale("x", { min, max });
  }
}

const line = (colour, more) => ({ stroke: () => themeColour(colour), width: 1.25, points: { show: false }, ...more });

function seriesChart(describeBlame, choose) {
  let points = [];
  const chart = new Chart("series", {
    zooms: true,
    x: { space: 70, values: (_, ticks) => ticks.map((t) => duration(t * 1e9, true)) },
    cursor: { dataIdx: (_, series, index) => index },
    series: [
      line("accent", { fill: () => themeColour("accent") + "22" }),
      line("bad", { paths: () => null, points: { show: true, size: 6, fill: () => themeColour("bad") } }),
    ],
  }, (index) => {
    const p = points[index];
    return `frame ${p.frame} · ${duration(p.latency)}` + (p.cause ? ` · ${describeBlame(p)}` : "");
  });
  chart.plot.over.addEventListener("click", () => {
    const point = points[chart.plot.cursor.idx];
    if (point) choose(point.frame);
  });
  return ({ run, period }) => {
    points = run.series ?? [];
    chart.set(period, [points.map((p) => p.at / 1e9), points.map((p) => p.latency), points.map((p) => (p.missed ? p.latency : null))]);
  };
}

// The curve's axis counts nines, so that the tail has room.
function curveChart() {
  let ours = [], baseline = [], baselineName = "";
  const chart = new Chart("curve", {
    zooms: false,
    x: {
      splits: (_, axis, low, high) => [Math.log10(2), 1, 2, 3, 4, 5, 6].filter((x) => x <= high && (x >= 1 || high < 4)),
      values: (_, ticks) => ticks.map((x) => "p" + +(100 - 100 / 10 ** x).toFixed(4)),
    },
    series: [line("accent", { width: 2, fill: () => themeColour("accent") + "22" }), line("faint", { width: 2, dash: [4, 3] })],
  }, (i) => `p${+ours[i].percent.toPrecision(6)} · ${duration(ours[i].latency)}` +
    (baseline[i] ? ` · ${baselineName}: ${duration(baseline[i].latency)}` : ""));
  return ({ run, period }) => {
    [ours, baseline, baselineName] = [run.curve ?? [], run.baseline?.curve ?? [], run.baseline?.name];
    chart.set(period, [
      ours.map((p) => -Math.log10(1 - p.percent / 100)), ours.map((p) => p.latency), ours.map((_, i) => baseline[i]?.latency ?? null),
    ]);
  };
}
