
// timelineBars returns what to draw of some frames: bars in named lanes, the outer
// ones first. behind is how long after the first one's deadline the frame before it ended.
function timelineBars(run, frames, behind) {
  const bars = [];
  const add = (lane, start, end, label, colour, more) => end > start && bars.push({ lane, start, end, label, colour, ...more });
  let lastEnd = frames[0].due + behind;
  add("thread 0", frames[0].due, lastEnd, "previous frame", causeColours.behind, { waits: true });
  for (const f of frames) {
    const begin = Math.max(f.due, lastEnd);
    add("frame", begin, f.end, `frame ${f.number}`, f.missed ? "var(--bad)" : causeColours.behind, { took: f.end - f.due });
    lastEnd = f.end;
    add("thread 0", begin, f.start, f === frames[0] && frames.length > 1 ? "late start" : "late wake-up", causeColours.wakeup, { waits: true });
    add("thread 0", f.start, f.resumed, "async backlog", causeColours.backlog, { waits: true });
    add("thread 0", f.resumed, f.gathered, "gather", causeColours.preemption);
    const handlers = (f.ticks ?? []).filter((t) => t.handlers).map((t) => `${run.stages[t.stage].name}: ${duration(t.handlers)} in handlers`);
    add("thread 0", f.gathered, f.posted, "fast paths", causeColours.preemption, { more: handlers.join("\n") });
    add("thread 0", f.barrier, f.end, "settle", causeColours.preemption);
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
        add(lane, s.start, s.end, s.zone ?? "", "#0005", { inner: true, more: `a zone of ${name}` });
      } else if (home.get(s.stage) === s.thread) {
        continue; // the stage's own bar covers it
      } else if (helping?.lane === lane && helping.stage === s.stage && s.start - helping.end < 2000) {
        helping.end = s.end;
      } else {
        bars.push(helping = { lane, stage: s.stage, start: s.start, end: s.end, label: `${name} chunks`, colour: stageColour(s.stage), helps: true });
      }
    }
  }
  return bars;
}

function timeTicks(from, to, wanted) {
  const rough = (to - from) / wanted, power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(1, power * [1, 2, 5, 10].find((m) => m * power >= rough)), ticks = [];
  for (let t = Math.ceil(from / step) * step; t <= to; t += step) ticks.push(t);
  return ticks;
}

// drawTimeline draws a spike, with time counted from its deadline. range is the
// stretch to show, or null for all; zoom is told of a new one.
function drawTimeline({ run, period }, spike, around, width, range, zoom) {
  const frames = [spike.frame, ...(around ? spike.around ?? [] : [])].sort((a, b) => a.number - b.number);
  const behind = frames[0] === spike.frame ? spike.parts?.find((p) => p.cause === "behind")?.time ?? 0 : 0;
  const bars = timelineBars(run, frames, behind), origin = spike.frame.due;
  const [from, to] = range ?? [frames[0].due - origin, Math.max(frames.at(-1).end - origin, frames[0].due - origin + 1)];
  const threads = Array.from({ length: run.threads }, (_, i) => `thread ${i}`);
  const visible = bars.filter((b) => b.end - origin > from && b.start - origin < to);
  const lanes = [...new Set(["frame", ...threads, ...visible.map((b) => b.lane)])];
  const left = lanes.length > threads.length + 1 ? 104 : 64, right = width - 4, top = 18;
  const pitch = lanes.length > 10 ? 20 : 42, height = top + lanes.length * pitch + 18;
  const x = (t) => left + (right - left) * Math.min(Math.max((t - from) / (to - from), 0), 1);

  const bar = (b) => {
    const x0 = x(b.start - origin), w = Math.max(x(b.end - origin) - x0 - 0.5, 0.75), full = pitch - 6;
    const h = b.inner ? full * 0.45 : full, y = top + lanes.indexOf(b.lane) * pitch + full - h;
    const took = duration(b.took ?? b.end - b.start), whole = `${b.label} · ${took}`;
    const zoned = !b.inner && visible.some((z) => z.inner && z.lane === b.lane && z.start >= b.start && z.end <= b.end);
    return [
      svg("rect", { x: x0, y, width: w, height: h, rx: 3, fill: b.colour, opacity: b.helps || b.waits ? 0.7 : 1 },
        svg("title", null, whole + (b.more ? "\n" + b.more : ""))),
      w > 36 && h > 12 && svg("text", { class: "on", x: x0 + 6, y: y + (zoned ? 14 : h / 2 + 4) },
        clip(whole, w - 8) === whole ? whole : clip(b.label, w - 8)),
    ];
  };
  const selection = svg("rect", { y: top, height: lanes.length * pitch, fill: "var(--accent)", opacity: 0.2 });
  let anchor = null;
  const at = (event) => Math.min(Math.max(event.clientX - picture.getBoundingClientRect().left, left), right);
  const timeAt = (px) => from + (to - from) * (px - left) / (right - left);
  const picture = svg("svg", {
    class: "timeline", width, height, role: "img", "aria-label": `Timeline of frame ${spike.frame.number}`,
    onpointerdown: (event) => { anchor = at(event); },
    onpointermove: (event) => {
      if (event.buttons === 0) anchor = null;
      fill(selection, { x: Math.min(anchor, at(event)), width: anchor == null ? 0 : Math.abs(at(event) - anchor) }, []);
    },
    onpointerup: (event) => {
      const ends = [anchor ?? at(event), at(event)].sort((a, b) => a - b);
      anchor = null;
      if (ends[1] - ends[0] > 4 && timeAt(ends[1]) - timeAt(ends[0]) > 10) zoom(ends.map(timeAt));
    },
    ondblclick: () => zoom(null),
  },
  lanes.map((lane, i) => [
    svg("rect", { x: left, y: top + i * pitch, width: right - left, height: pitch - 6, rx: 3, fill: "var(--lane)" }),
    svg("text", { x: 0, y: top + i * pitch + pitch / 2 + 1 }, clip(lane, left)),
  ]),
  timeTicks(from, to, width / 110).filter((t) => x(t) < right - 20).map((t) => [
    svg("line", { x1: x(t), x2: x(t), y1: top, y2: height - 18, stroke: "var(--line)" }),
    svg("text", { x: x(t), y: height - 4, "text-anchor": "middle" }, duration(t, true)),
  ]),
  visible.map(bar),
  period > from && period < to && period > 0 && [
    svg("line", { x1: x(period), x2: x(period), y1: 4, y2: height - 18, stroke: "var(--text)", "stroke-dasharray": "4 3" }),
    svg("text", { x: x(period) - 5, y: 12, "text-anchor": "end" }, "deadline"),
  ],
  selection);
  return picture;
}
