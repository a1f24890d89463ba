
const missedColour = "#cf2a3f", frameworkColour = "#5d6679";

// wakeUpBars splits the wait for a frame as its parts do, where the collector or the system took some of it.
function wakeUpBars(from, to, parts) {
  const own = parts ? parts.find((p) => p.cause === "wakeup")?.time ?? 0 : to - from;
  const outside = parts?.filter((p) => p.cause === "gc" || p.cause === "preemption") ?? [];
  return [
    [from, to - own, outside.map((p) => data.causes[p.cause]).join(" or "), causeColour(outside[0]?.cause)],
    [to - own, to, data.causes.wakeup, causeColours.wakeup],
  ];
}

// timelineBars returns what to draw of a spike and perhaps the frames around it: bars in named lanes.
function timelineBars(run, spike, frames) {
  const bars = [];
  const add = (lane, start, end, label, colour, more) => end > start && bars.push({ lane, start, end, label, colour, depth: 0, ...more });
  // Of the first frame that is shown, only a spike knows how long the one before it went on.
  const known = frames[0] === spike.frame;
  let lastEnd = known ? frames[0].due + (spike.parts?.find((p) => p.cause === "behind")?.time ?? 0) : frames[0].start;
  add("thread 0", frames[0].due, lastEnd, known ? data.causes.behind : "late start", causeColours.behind);
  for (const f of frames) {
    const begin = Math.max(f.due, lastEnd);
    add("frame", f === frames[0] ? f.due : begin, f.end, `frame ${spike.room ? spike.roomFrame ?? 0 : f.number}`, f.missed ? missedColour : causeColours.behind, { took: f.end - f.due });
    lastEnd = f.end;
    for (const bar of wakeUpBars(begin, f.start, f === spike.frame ? spike.parts : null)) add("thread 0", ...bar);
    const rolledBack = f.start + (f.rollback ?? 0);
    add("thread 0", f.start, rolledBack, "rollback", causeColours.rollback);
    add("thread 0", rolledBack, f.resumed, data.causes.backlog, causeColours.backlog);
    add("thread 0", f.resumed, f.gathered, "gather", frameworkColour);
    const handlers = (f.ticks ?? []).filter((t) => t.handlers).map((t) => `${run.stages[t.stage].name}: ${duration(t.handlers)} in handlers`);
    add("thread 0", f.gathered, f.posted, "fast paths", frameworkColour, { more: handlers.join("\n") });
    add("thread 0", f.barrier, f.end, "settle", frameworkColour);
    const home = new Map();
    for (const t of f.ticks ?? []) {
      if (t.stage < 0) {
        add(`thread ${t.thread}`, t.start, t.end, count(-t.stage, "short stage"), causeColours.behind);
        continue;
      }
      const { name } = run.stages[t.stage];
      home.set(t.stage, t.thread);
      add(t.thread < 0 ? `async ${name}` : `thread ${t.thread}`, t.start, t.end, name, stageColour(t.stage),
        { more: t.start > t.ready ? `waited ${duration(t.start - t.ready)} for a thread` : "" });
    }
    let helping = null;
    for (const s of f.spans ?? []) {
      const lane = `thread ${s.thread}`, { name } = run.stages[s.stage];
      if (!s.chunks) {
        add(lane, s.start, s.end, s.zone ?? "", tint(stageColour(s.stage), 0.55), { zone: true, more: `a zone of ${name}` });
      } else if (home.get(s.stage) === s.thread) {
        continue; // the stage's own bar covers it
      } else if (helping?.lane === lane && helping.stage === s.stage && s.start - helping.end < 2000) {
        helping.end = s.end;
      } else {
        bars.push(helping = { lane, depth: 0, stage: s.stage, start: s.start, end: s.end, label: `${name} chunks`, colour: tint(stageColour(s.stage), 0.3) });
      }
    }
  }
  nestZones(bars.filter((b) => b.zone));
  return bars;
}

// nestZones puts each zone in the row below its stage, or below the zones that it is in.
function nestZones(zones) {
  const deepest = 12, open = {};
  for (const zone of zones.sort((a, b) => a.start - b.start || b.end - a.end)) {
    const ends = (open[zone.lane] ??= []);
    while (ends.at(-1) <= zone.start) ends.pop();
    zone.depth = Math.min(ends.push(zone.end), deepest);
  }
}

function timeTicks(from, to, wanted) {
  const rough = (to - from) / wanted, power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(1, power * [1, 2, 5, 10].find((m) => m * power >= rough)), ticks = [];
  for (let t = Math.ceil(from / step) * step; t <= to; t += step) ticks.push(t);
  return ticks;
}

// Timeline draws what each thread did, with time counted from a spike's deadline. It tells moved of each zoom.
class Timeline {
  static rowHeight = 22;

  constructor(node, moved) {
    this.node = node;
    this.picture = node.appendChild(svg("svg", { role: "img" }));
    this.zoom = new Zoom(node, {
      label: "Timeline", least: 10, changed: () => { this.redraw(); moved(); },
      plot: () => {
        const { left } = this.picture.getBoundingClientRect();
        return { left: left + this.left, right: left + this.right };
      },
    });
  }

  xOf(time) {
    const [from, to] = this.zoom.shown;
    return this.left + (this.right - this.left) * clamp((time - from) / (to - from), 0, 1);
  }

  draw({ run, period }, spike, around) {
    const frames = [spike.frame, ...(around ? spike.around ?? [] : [])].sort((a, b) => a.number - b.number), origin = spike.frame.due;
    this.bars = timelineBars(run, spike, frames).map((b) => ({ ...b, start: b.start - origin, end: b.end - origin }));
    this.zoom.whole = [frames[0].due - origin, Math.max(frames.at(-1).end, frames[0].due + 1) - origin];
    Object.assign(this, { period, threads: run.threads });
    this.picture.setAttribute("aria-label", `Timeline of frame ${spike.frame.number}`);
    this.redraw();
  }

  // layOutLanes gives each lane its top and height, and returns where the last ends. Zooming moves none.
  layOutLanes(top) {
    const rows = new Map(["frame", ...Array.from({ length: this.threads }, (_, i) => `thread ${i}`)].map((name) => [name, 1]));
    for (const b of this.bars) {
      if (b.end > this.zoom.whole[0]) rows.set(b.lane, Math.max(rows.get(b.lane) ?? 1, b.depth + 1));
    }
    this.lanes = new Map();
    for (const [name, n] of rows) {
      this.lanes.set(name, { name, top, height: n * Timeline.rowHeight - 1 });
      top += n * Timeline.rowHeight + (rows.size > 10 ? 2 : 7);
    }
    return top;
  }

  // drawBar labels a bar inside, or else beside it if the row is free up to freeUntil.
  drawBar(b, freeUntil) {
    const x = this.xOf(b.start), width = Math.max(this.xOf(b.end) - x - 0.5, 0.75), height = Timeline.rowHeight - 1;
    const y = this.lanes.get(b.lane).top + b.depth * Timeline.rowHeight, whole = `${b.label} · ${duration(b.took ?? b.end - b.start)}`;
    const fits = (text, room, font) => room > 20 && textWidth(text, font) <= room;
    const inside = [whole, b.label, b.label.split("/").at(-1)].find((text) => fits(text, width - 8, fonts.on));
    const beside = !inside && fits(b.label, this.xOf(freeUntil) - x - width - 10, fonts.plain);
    return [
      svg("rect", { x, y, width, height, rx: 3, fill: b.colour }, svg("title", null, whole + (b.more ? "\n" + b.more : ""))),
      beside ? svg("text", { class: "beside", x: x + width + 4, y: y + 15 }, b.label)
        : width > 28 && svg("text", { class: "on", x: x + 4, y: y + 15, style: `fill:${inkOn(b.colour)}` }, inside ?? clip(b.label, width - 6, fonts.on)),
    ];
  }

  drawBars(from, to) {
    const bars = this.bars.filter((b) => b.end > from && b.start < to).sort((a, b) => a.start - b.start || b.end - a.end), next = new Map();
    return bars.reverse().map((b) => {
      const row = `${b.depth} ${b.lane}`, drawn = this.drawBar(b, next.get(row) ?? to);
      next.set(row, b.start);
      return drawn;
    }).reverse();
  }

  redraw() {
    const top = 26, bottom = this.layOutLanes(top), width = this.node.clientWidth, [from, to] = this.zoom.shown;
    const lanes = [...this.lanes.values()];
    this.left = Math.min(Math.max(...lanes.map((lane) => textWidth(lane.name, fonts.plain))) + 10, 130);
    this.right = width - 4;
    const rule = (time, more) => svg("line", { x1: this.xOf(time), x2: this.xOf(time), y1: top, y2: bottom, ...more });
    fill(this.picture, { width, height: bottom + 18 }, []);
    show(this.picture,
      lanes.map((lane) => [
        svg("rect", { x: this.left, y: lane.top, width: this.right - this.left, height: lane.height, rx: 3, fill: "var(--lane)" }),
        svg("text", { x: 0, y: lane.top + 15 }, clip(lane.name, this.left - 4, fonts.plain)),
      ]),
      timeTicks(from, to, width / 110).filter((t) => this.xOf(t) < this.right - 20).map((t) => [
        rule(t, { stroke: "var(--line)" }),
        svg("text", { x: this.xOf(t), y: bottom + 13, "text-anchor": "middle" }, duration(t, true)),
      ]),
      this.drawBars(from, to),
      this.period > Math.max(from, 0) && this.period < to && [
        rule(this.period, { y1: top - 14, stroke: "var(--text)", "stroke-dasharray": "4 3" }),
        svg("text", { x: this.xOf(this.period) - 5, y: top - 6, "text-anchor": "end" }, "deadline"),
      ]);
  }
}
