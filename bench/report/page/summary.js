
// The verdict, the tiles and the tables: all that is only text.

function describeBlame({ cause, stage, zone }) {
  const name = data.causes[cause] ?? "";
  if (!stage) return name;
  return `${name} ${cause === "gc" || cause === "preemption" ? "during" : "in"} “${stage}”${zone ? `, mostly “${zone}”` : ""}`;
}

const percentiles = { p50: "p50", p90: "p90", p99: "p99", p999: "p99.9", max: "max" };
const timeCell = (value, limit) => el("td", { class: limit > 0 && value > limit && "bad" }, duration(value));
const percentileCells = (d, limit) => Object.keys(percentiles).map((key) => (d.count ? timeCell(d[key], limit) : "–"));

function describeTiming({ run, period }) {
  const [cause] = run.causes ?? [];
  if (run.frames === 0) return "No frame has been measured.";
  if (period === 0) return [el("b", null, `${number(run.frames / (run.elapsed / 1e9))} frames a second`), ", back to back, with no deadlines."];
  if (!cause) return [el("b", null, run.frames === 1 ? "The one frame met its deadline" : `All ${number(run.frames)} frames met their deadline`), ` of ${duration(period)}.`];
  return [el("b", null, `${number(run.missed)} of ${count(run.frames, "frame")} missed the deadline`), ` of ${duration(period)}. `,
    cause.frames === run.missed ? "The cause: " : `The main cause, in ${number(cause.frames)} of them: `, el("b", null, describeBlame(cause)), "."];
}

function drawVerdict() {
  const { run } = data, failing = (run.stages ?? []).filter((s) => s.failures);
  let failure = failing.length > 0 && el("p", { class: "bad" }, failing.map((s) => `Stage “${s.name}” failed ${count(s.failures, "time")}. `));
  if (run.failure) failure = [el("p", { class: "bad" }, el("b", null, "The run failed.")), el("pre", null, run.failure)];
  show("verdict", failure,
    el("p", { class: run.failure && "note" }, run.failure && run.frames > 0 && "Until then: ", describeTiming(data),
      run.warmupMissed > 0 && ` In the warm-up, which is left out, ${number(run.warmupMissed)} of ${count(run.warmup, "frame")} missed it.`),
  ).classList.toggle("late", Boolean(failure) || run.missed > 0);
}

function drawSummary() {
  const { run, period } = data;
  show("name", run.name);
  show("setting", data.setting);
  show("machine", data.machine, " · ", new Date(run.started).toLocaleString());
  drawVerdict();

  const tile = (label, value, bad) => el("div", { class: "tile" }, note(label), el("b", { class: bad && "bad" }, run.frames > 0 ? value : "–"));
  const latency = (key) => tile(`Latency ${percentiles[key]}`, duration(run.latency[key]), period > 0 && run.latency[key] > period);
  show("tiles", ["p50", "p99", "p999", "max"].map(latency),
    period > 0 && tile("Start lateness p99", duration(run.lateness.p99)),
    run.netplay && [tile("Round trip", duration(run.netplay.roundTrip)),
      tile("Rollback depth", `${run.netplay.depth.toFixed(1)} frames`), tile("Rollback cost", duration(run.netplay.cost))],
    tile("Allocations a frame", (run.process.allocations / (run.frames || 1)).toFixed(2)),
    tile("Use of one CPU", `${(100 * run.process.cpu / (run.elapsed || 1)).toFixed(1)}%`));

  show("footer", `${count(run.frames, "frame")} in ${duration(run.elapsed)}`, run.warmup > 0 && `, after a warm-up of ${number(run.warmup)} that is left out`,
    ` · ${count(run.process.collections, "garbage collection")}`, run.slip > 0 && ` · ${duration(run.slip)} not made up`,
    run.state && ` · state ${run.state}`, " · Framerail");
}

function stageName(s, index) {
  const badge = (text, bad) => el("span", { class: bad ? "badge bad" : "badge" }, text);
  const troubles = { failure: s.failures, "budget overrun": s.overruns, "dropped tick": s.droppedTicks, "dropped event": s.droppedEvents };
  return el("td", { title: s.name }, swatch(stageColour(index)), s.name, s.kind !== "sync" && badge(s.kind), s.every > 1 && badge(`every ${s.every}`),
    Object.entries(troubles).map(([noun, n]) => n && badge(count(n, noun), true)));
}

function dependencies(s) {
  const most = 12, names = (s.after ?? []).slice(0, most).map((i) => data.run.stages[i].name);
  if (s.after?.length > most) names.push(`${number(s.after.length - most)} more`);
  return el("td", { class: "after note" }, names.join(" · "));
}

let stageOrder = null; // the heading that the reader has picked

function drawStages() {
  const maxRows = 300, stages = (data.run.stages ?? []).map((s, index) => ({ s, index }));
  const keys = {
    ...Object.fromEntries(Object.entries(percentiles).map(([key, label]) => [label, (s) => s.wall[key]])),
    "all threads p50": (s) => s.summed?.p50 ?? 0,
    "queue wait p50": (s) => s.wait?.p50 ?? 0,
  };
  const sortBy = stageOrder ?? (stages.length > maxRows ? "p99" : "stage");
  if (keys[sortBy]) stages.sort((a, b) => keys[sortBy](b.s) - keys[sortBy](a.s));
  const sort = (label) => {
    stageOrder = label;
    drawStages();
    byId("stages").scrollTop = 0;
  };
  const heading = (label) => el("th", { "aria-sort": label === sortBy && "descending" }, el("button", { type: "button", onclick: () => sort(label) }, label));
  const scale = stages.reduce((most, { s }) => (s.kind === "async" ? most : Math.max(most, s.wall.p99)), 1);
  const bar = (value, index, opacity) => el("i", { style: `width:${Math.min(100 * value / scale, 100)}%;background:${stageColour(index)};opacity:${opacity}` });
  show("stages",
    table([...["stage", ...Object.keys(keys)].map(heading), "p50 and p99", el("th", { class: "after" }, "waits for")], stages.slice(0, maxRows).map(({ s, index }) => [
      stageName(s, index), ...percentileCells(s.wall, s.budget || (s.kind === "async" ? 0 : data.period)),
      s.summed ? duration(s.summed.p50) : "–", s.wait ? duration(s.wait.p50) : "–",
      el("div", { class: "range" }, bar(s.wall.p99, index, 0.3), bar(s.wall.p50, index, 1)), dependencies(s),
    ])),
    stages.length > maxRows && note(`and ${count(stages.length - maxRows, "more stage")}`));
}

function drawRooms() {
  const { rooms } = data.run;
  if ((byId("rooms-section").hidden = !rooms)) return;
  show("rooms-note", `${number(rooms.open)} open, ${number(rooms.opened)} in all`);
  show("rooms", rooms.worst
    ? table(["room", "frames", "missed", "worst", el("th", { class: "after" }, "main cause")], rooms.worst.map((r) => [
      [r.name, r.closed && el("span", { class: "badge" }, "closed")], number(r.frames), el("td", { class: r.missed > 0 && "bad" }, number(r.missed)),
      timeCell(r.worst, data.period), el("td", { class: "after" }, r.cause ? [swatch(causeColour(r.cause)), describeBlame(r)] : "–")]))
    : note("No room has run a frame yet."));
}

function drawTables() {
  drawRooms();
  const { causes, inboxes } = data.run;
  show("causes", causes
    ? table(["cause", "frames", "worst"], causes.map((c) => [[swatch(causeColour(c.cause)), describeBlame(c)], number(c.frames), duration(c.worst)]))
    : note("None was missed."));
  show("inboxes", inboxes
    ? table(["inbox", "events", ...Object.values(percentiles)], inboxes.map((i) => [
      [i.name, note(` → ${i.output ?? "frame end"}`)], number(i.events), ...percentileCells(i.latency)]))
    : note("There are no inboxes."));
}
