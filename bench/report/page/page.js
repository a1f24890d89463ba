
let data = JSON.parse(document.getElementById("data").textContent);
const view = { frame: null, around: false, range: null, sortBy: null, paused: false };
const updateCallbacks = [];

function onUpdate(callback) {
  updateCallbacks.push(callback);
  callback(data.run);
}

function addPanel(title, build) {
  const panel = el("div");
  document.querySelector("main").append(el("section", null, el("h2", null, title), panel));
  build(panel);
}

function describeBlame({ cause, stage }) {
  const name = data.causes[cause] ?? "";
  return stage ? `${name} ${cause === "gc" || cause === "preemption" ? "during" : "in"} “${stage}”` : name;
}

const percentiles = { p50: "p50", p90: "p90", p99: "p99", p999: "p99.9", max: "max" };
const timeCell = (value, limit) => el("td", { class: limit > 0 && value > limit && "bad" }, duration(value));
const percentileCells = (d, limit) => Object.keys(percentiles).map((key) => (d.count ? timeCell(d[key], limit) : "–"));

function drawSummary() {
  const { run, period } = data, [cause] = run.causes ?? [];
  show("name", run.name);
  show("setting", data.setting);
  show("machine", data.machine, " · ", new Date(run.started).toLocaleString());
  let verdict = [el("b", null, `All ${count(run.frames, "frame")} met their deadline`), ` of ${duration(period)}.`];
  if (run.frames === 0) {
    verdict = "No frame has been measured.";
  } else if (period === 0) {
    verdict = [el("b", null, `${number(run.frames / (run.elapsed / 1e9))} frames a second`), ", back to back, with no deadlines."];
  } else if (cause) {
    verdict = [el("b", null, `${number(run.missed)} of ${count(run.frames, "frame")} missed the deadline`), ` of ${duration(period)}. `,
      cause.frames === run.missed ? "The cause: " : `The main cause, in ${number(cause.frames)} of them: `, el("b", null, describeBlame(cause)), "."];
  }
  show("verdict", verdict).classList.toggle("late", run.missed > 0);

  const tile = (label, value, bad) => el("div", { class: "tile" }, note(label), el("b", { class: bad && "bad" }, run.frames > 0 ? value : "–"));
  const latency = (key) => tile(`Latency ${percentiles[key]}`, duration(run.latency[key]), period > 0 && run.latency[key] > period);
  show("tiles", ["p50", "p99", "p999", "max"].map(latency),
    period > 0 && tile("Start lateness p99", duration(run.lateness.p99)),
    tile("Allocations a frame", (run.process.allocations / (run.frames || 1)).toFixed(2)),
    tile("Use of one CPU", `${(100 * run.process.cpu / (run.elapsed || 1)).toFixed(1)}%`));

  const each = (run.series?.[0].others ?? 0) + 1;
  show("series-note", period > 0 ? "deadline to end" : "start to end", each > 1 && ` · the slowest of each ${number(each)}`, " · drag to zoom");
  show("footer", `${count(run.frames, "frame")} in ${duration(run.elapsed)}`, run.warmup > 0 && `, after a warm-up of ${number(run.warmup)} that is left out`,
    ` · ${count(run.process.collections, "garbage collection")}`, run.slip > 0 && ` · ${duration(run.slip)} not made up`,
    run.state && ` · state ${run.state}`, " · Framerail");
}

function chooseFrame(number) {
  if (!data.run.spikes?.some((s) => s.frame.number === number)) return;
  Object.assign(view, { frame: number, range: null });
  drawSpikes();
}

function describePath(path) {
  const ends = 8, names = path.map((i) => data.run.stages[i].name);
  if (names.length > 3 * ends) names.splice(ends, names.length - 2 * ends, `(${count(names.length - 2 * ends, "stage")})`);
  return names.join(" → ");
}

function drawSpikes() {
  const spikes = data.run.spikes ?? [];
  const chosen = spikes.find((s) => s.frame.number === view.frame) ?? spikes[0];
  show("graph", drawGraph(data.graph, chosen?.path ?? [], document.getElementById("graph").clientWidth));
  show("spikes", spikes.map((s) => el("button", {
    type: "button", "aria-pressed": String(s === chosen), title: describeBlame(s), onclick: () => chooseFrame(s.frame.number),
  }, el("b", { class: s.frame.missed && "bad" }, duration(s.frame.end - s.frame.due)),
  el("span", null, swatch(causeColour(s.cause)), describeBlame(s)), note(`#${s.frame.number}`))));
  if (!chosen) return void show("spike");

  const change = (next) => { Object.assign(view, { frame: chosen.frame.number }, next); drawSpikes(); };
  const latency = chosen.frame.end - chosen.frame.due, parts = chosen.parts ?? [];
  show("spike",
    el("div", { class: "heading" },
      el("span", null, el("b", null, `Frame ${chosen.frame.number} took ${duration(latency)}`), `: ${describeBlame(chosen)}`),
      el("label", { class: "note" }, el("input", {
        type: "checkbox", checked: view.around && "", onchange: () => change({ around: !view.around, range: null }),
      }), " frames around it")),
    el("div", { class: "parts" }, parts.map((p) => el("i", { style: `flex:${p.time / latency * 1000};background:${causeColour(p.cause)}` }))),
    el("div", { class: "legend" }, parts.filter((p) => p.time >= latency / 200).map((p) =>
      el("span", null, swatch(causeColour(p.cause)), `${data.causes[p.cause]} ${duration(p.time)} `, p.usual > 0 && note(`(usually ${duration(p.usual)})`)))),
    drawTimeline(data, chosen, view.around, document.getElementById("spike").clientWidth, view.range, (range) => change({ range })),
    el("p", { class: "note" }, chosen.path && `Critical path: ${describePath(chosen.path)} · `,
      view.range ? "double-click to zoom out" : "drag to zoom", chosen.frame.droppedSpans && ` · ${count(chosen.frame.droppedSpans, "span")} not kept`));
}

function stageName(s, index) {
  const badge = (text, bad) => el("span", { class: bad ? "badge bad" : "badge" }, text);
  const troubles = { failure: s.failures, "budget overrun": s.overruns, "dropped tick": s.droppedTicks, "dropped event": s.droppedEvents };
  return el("td", { title: s.name }, swatch(stageColour(index)), s.name, s.kind !== "sync" && badge(s.kind), s.every > 1 && badge(`every ${s.every}`),
    Object.entries(troubles).map(([noun, n]) => n && badge(count(n, noun), true)));
}

function drawStages() {
  const maxRows = 300, stages = (data.run.stages ?? []).map((s, index) => ({ s, index }));
  const keys = {
    ...Object.fromEntries(Object.entries(percentiles).map(([key, label]) => [label, (s) => s.wall[key]])),
    "all threads p50": (s) => s.summed?.p50 ?? 0,
    "queue wait p50": (s) => s.wait?.p50 ?? 0,
  };
  const sortBy = view.sortBy ?? (stages.length > maxRows ? "p99" : "stage");
  if (keys[sortBy]) stages.sort((a, b) => keys[sortBy](b.s) - keys[sortBy](a.s));
  const heading = (label) => el("th", { "aria-sort": label === sortBy && "descending" },
    el("button", { type: "button", onclick: () => { view.sortBy = label; drawStages(); } }, label));
  const scale = stages.reduce((most, { s }) => (s.kind === "async" ? most : Math.max(most, s.wall.p99)), 1);
  const bar = (value, index, opacity) => el("i", { style: `width:${Math.min(100 * value / scale, 100)}%;background:${stageColour(index)};opacity:${opacity}` });
  show("stages",
    table([...["stage", ...Object.keys(keys)].map(heading), "p50 and p99"], stages.slice(0, maxRows).map(({ s, index }) => [
      stageName(s, index), ...percentileCells(s.wall, s.budget || (s.kind === "async" ? 0 : data.period)),
      s.summed ? duration(s.summed.p50) : "–", s.wait ? duration(s.wait.p50) : "–",
      el("div", { class: "range" }, bar(s.wall.p99, index, 0.3), bar(s.wall.p50, index, 1)),
    ])),
    stages.length > maxRows && note(`and ${count(stages.length - maxRows, "more stage")}`));
}

function drawTables() {
  const { causes, inboxes } = data.run;
  show("causes", causes
    ? table(["cause", "frames", "worst"], causes.map((c) => [[swatch(causeColour(c.cause)), describeBlame(c)], number(c.frames), duration(c.worst)]))
    : note("None was missed."));
  show("inboxes", inboxes
    ? table(["inbox", "events", ...Object.values(percentiles)], inboxes.map((i) => [
      [i.name, note(` → ${i.output ?? "frame end"}`)], number(i.events), ...percentileCells(i.latency)]))
    : note("There are no inboxes."));
}

const charts = [seriesChart(describeBlame, chooseFrame), curveChart()];

function draw() {
  drawSummary();
  for (const chart of charts) chart(data);
  drawSpikes();
  drawStages();
  drawTables();
  for (const callback of updateCallbacks) callback(data.run);
}

async function follow(url) {
  const status = (text, kind) => { show("status", text).className = kind; };
  const pause = document.getElementById("pause");
  pause.onclick = () => {
    view.paused = !view.paused;
    pause.textContent = view.paused ? "Resume" : "Pause";
  };
  document.getElementById("live").hidden = false;
  status("● live", "good");
  for (;;) {
    await new Promise((resume) => setTimeout(resume, 1000));
    // Redrawing would end a drag or a click, and a hidden page would cost the program for nothing.
    if (view.paused || document.hidden || document.querySelector("main:active")) continue;
    const next = await fetch(url).then((response) => response.json()).catch(() => null);
    status(next ? "● live" : "● the program does not answer", next ? "good" : "bad");
    if (next && !view.paused) {
      data = next;
      draw();
    }
  }
}

draw();
addEventListener("resize", drawSpikes);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
if (document.body.dataset.live) follow(document.body.dataset.live);
