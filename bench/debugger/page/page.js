
let info, plot, seen; // seen is the moment on the screen
let wanted = { frame: 0, step: 0 }, stepsOwed = 0, playing = null, pictured = null;

// nearestFrame skips the frames that the journal lacks, in the direction of travel.
function nearestFrame(frame, backward) {
  const range = backward ? info.frames.findLast((r) => r.first <= frame) ?? info.frames[0] : info.frames.find((r) => r.last >= frame) ?? info.frames.at(-1);
  return clamp(frame, range.first, range.last);
}

function clock(frame) {
  const seconds = frame / info.rate;
  return `${Math.floor(seconds / 60)}:${(Math.floor(seconds % 60 * 100) / 100).toFixed(2).padStart(5, "0")}`;
}

const loadPicture = latest(async () => {
  const { frame } = seen.at;
  if (pictured === frame) return;
  pictured = frame;
  await drawPicture(frame);
  if (!playing && wanted.frame === frame) post("idle", { frame }).catch(() => {}); // the next question reports a failure
});

const look = latest(async () => {
  const asked = wanted;
  seen = await post("look", { at: asked, tree: state.request() }).then((response) => response.json(), (error) => {
    if (seen && wanted === asked) wanted = seen.at; // so that steps go on from what is shown
    throw error;
  });
  const { frame, step } = seen.at;
  if (wanted === asked) wanted = seen.at;
  state.draw(seen.tree);
  drawSteps(seen, (step) => go(frame, step));
  show("where", `${clock(frame)} · `, step > 0 ? ["after ", el("b", null, stepName(seen.steps[step - 1]))] : `end of frame ${number(frame)}`);
  show("state-note", `marked: what this ${step > 0 ? "stage" : "frame"} changed`);
  show("failure", seen.failure).hidden = !seen.failure;
  plot.mark(frame);
  if (!playing) history.replaceState(null, "", `#${frame}${step > 0 ? `:${step}` : ""}`);
  loadPicture();
  if (stepsOwed !== 0 && wanted === seen.at) stepBy(0);
});

const state = new Tree(byId("state"), {
  reload: look, pick: (row) => { byId("condition").value = row.path; },
  cells: (row) => [row.changed && row.parts === 0 ? valueCell(row, `${row.first} → ${row.second}`, row.second, el("span", { class: "was" }, ` was ${row.first}`)) : valueCell(row, row.second)],
});

// go takes a step of -1 for the frame's last.
function go(frame, step = 0) {
  const nearest = nearestFrame(frame, frame < wanted.frame);
  stepsOwed = 0;
  wanted = { frame: nearest, step: nearest === frame ? step : 0 };
  byId("scrub").value = byId("frame").value = nearest;
  look();
}

// stepBy goes from the moment on the screen, since only there is the number of steps known. Steps that
// are asked for while another moment is on its way are owed until it has come.
function stepBy(more) {
  stepsOwed += more;
  if (wanted !== seen?.at || stepsOwed === 0) return;
  const by = Math.sign(stepsOwed), owed = stepsOwed - by;
  const { frame, step } = seen.at, to = (step || seen.steps.length + (by < 0 ? 1 : 0)) + by, other = nearestFrame(frame + by, by < 0);
  if (to >= 1 && to <= seen.steps.length) go(frame, to);
  else if (other !== frame) go(other, by);
  stepsOwed = wanted === seen.at ? 0 : owed;
}

function play(on) {
  const own = playing = on ? { since: performance.now(), from: wanted.frame } : null;
  show("play", on ? "Pause" : "Play");
  const advance = () => {
    if (playing !== own) return;
    const frame = own.from + Math.floor((performance.now() - own.since) / 1000 * info.rate);
    if (frame > wanted.frame) go(frame);
    if (frame >= info.frames.at(-1).last) play(false);
    else requestAnimationFrame(advance);
  };
  if (on) advance();
  else look();
}

// withField calls use with a field's text, or says what the field needs.
function withField(id, need, use) {
  const text = byId(id).value.trim();
  if (text) use(text);
  else say("bad", need);
}

const withCondition = (use) => withField("condition", "Click a value first, or type a path or a condition.", use);

const runTo = (verb) => withCondition((condition) => {
  const { frame, step } = wanted;
  job(verb === "next" ? "Running on" : "Running back", async (signal) => {
    const hit = await question(`${verb} ${frame}:${Math.max(step, 0)} ${condition}`, signal);
    if (!hit) return say("", `That never happens ${verb === "next" ? "after" : "before"} this point.`);
    say("", el("b", null, stepName(hit)), hit.path ? ` changed ${hit.path} from ${hit.before} to ${hit.after}` : ` emitted ${hit.topic} ${hit.event}`, ` in frame ${number(hit.at.frame)}.`);
    go(hit.at.frame, hit.at.step);
    if (hit.path) state.change({ picked: hit.path, reveal: hit.path });
  });
});

function goToHash() {
  const [frame, step] = location.hash.slice(1).split(":").map((text) => parseInt(text, 10));
  go(frame || 0, step || 0);
}

function pressKey(event) {
  const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input:not([type=checkbox])")) return;
  if (by) byId(`${event.shiftKey ? "step" : "frame"}-${by < 0 ? "back" : "on"}`).click();
  else if (event.key === " " && !event.target.matches("button, summary, input")) play(!playing);
  else return;
  event.preventDefault();
}

async function start() {
  info = await question("info");
  const first = info.frames[0].first, last = info.frames.at(-1).last;
  const stopped = (act) => (...args) => {
    if (playing) play(false);
    act(...args);
  };
  show("name", info.program);
  show("setting", `${info.journal} · frames ${number(first)} to ${number(last)} at ${info.rate} Hz`);
  for (const id of ["scrub", "frame", "cut-first", "cut-last"]) fill(byId(id), { min: first, max: last }, []);
  plot = new ValuePlot([first, last], stopped(go));
  byId("play").onclick = () => play(!playing);
  for (const [id, act] of Object.entries({
    "frame-back": () => go(wanted.frame - 1), "frame-on": () => go(wanted.frame + 1), "step-back": () => stepBy(-1), "step-on": () => stepBy(1),
    who: () => runTo("who"), previous: () => runTo("previous"), next: () => runTo("next"), "plot-it": () => withCondition((path) => plot.load(path)),
    "find-late": listLate, "time-it": () => timeFrame(wanted.frame), cut,
    "find-divergence": () => compare("divergence", "Every frame comes out as it was recorded."),
    compare: () => withField("files", "Name a desync's directory, or one or two files.", (files) => compare(`compare ${files}`, "The two agree.")),
  })) byId(id).onclick = stopped(act);
  byId("scrub").oninput = byId("frame").onchange = stopped((event) => go(Math.round(event.target.valueAsNumber) || 0));
  byId("condition").onkeydown = (event) => { if (event.key === "Enter") byId(event.shiftKey ? "previous" : "next").click(); };
  byId("search").oninput = (event) => state.change({ search: event.target.value.trim() });
  byId("changed-only").onchange = (event) => state.change({ changedOnly: event.target.checked });
  addEventListener("keydown", pressKey);
  addEventListener("hashchange", goToHash);
  addEventListener("resize", () => data && timeline.redraw());
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => plot.plot.redraw());
  goToHash();
}

start().catch(complain);
