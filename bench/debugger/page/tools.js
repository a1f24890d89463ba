
let data = null; // the frame that was timed, as Timeline reads it
const timeline = new Timeline(byId("timeline"), () => {});

function timeFrame(frame, recorded) {
  return job(`Running frame ${number(frame)} again`, async (signal) => {
    data = await (await post("timeline", { frame }, signal)).json();
    const spike = data.run.spikes?.find((s) => s.frame.number === frame);
    if (!spike) throw new Error("The frame could not be timed.");
    byId("timeline").hidden = false;
    timeline.zoom.reset();
    timeline.draw(data, spike, false);
    const again = `Frame ${number(frame)} took ${duration(spike.frame.end - spike.frame.start)} when run again, on ${count(data.run.threads, "thread")}`;
    show("timed", recorded ? `${again}, and ${duration(recorded)} when recorded. If it is quick now, the cause lay outside the simulation.` : `${again}.`);
    say("note", `${again}.`);
  });
}

const listLate = () => job("Reading the recorded times", async (signal) => {
  const late = await question("late", signal);
  const open = ({ frame, took }) => {
    go(frame);
    timeFrame(frame, took);
  };
  show("spikes", late.map((l) => el("button", { type: "button", onclick: () => open(l) }, el("span", null, `frame ${number(l.frame)}`), el("b", { class: "bad" }, duration(l.took)))),
    late.length === 0 && note("No frame was late."));
  say("note", late.length > 0 ? "Click a late frame to go there and run it again." : "No frame was late.");
});

const sides = new Tree(byId("sides"), {
  cells: (row) => [valueCell(row, row.first), valueCell(row, row.second)],
  pick: (row) => { byId("condition").value = row.path; },
  reload: latest(async () => sides.draw(await (await post("compared", sides.request())).json(),
    el("div", { class: "row names" }, el("span"), sides.names.map((name) => el("b", { title: name }, name))))),
});

const compare = (text, agreement) => job("Comparing", async (signal) => {
  const found = await question(text, signal), first = found?.differences[0]?.path;
  show("summary", found?.summary ?? agreement, first && "\nOnly what differs is listed.");
  say("", first ? `The first field that differs is ${first}.` : found ? `Frame ${number(found.frame)} differs.` : agreement);
  if (first) sides.change({ names: found.names, changedOnly: true, open: {}, picked: first, reveal: first });
  else show("sides");
  if (first) byId("condition").value = first;
  if (found) go(found.frame);
});

const cut = () => job("Cutting", async (signal) => {
  const [first, last] = ["cut-first", "cut-last"].map((id) => byId(id).valueAsNumber), name = `frames-${first}-${last}.journal`;
  if (![first, last].every((frame) => Number.isInteger(frame) && frame >= 0)) throw new Error("Give the first and the last frame to cut.");
  download(name, await (await post("cut", { first, last }, signal)).blob());
  say("", `Saved ${name}. The program runs it with --replay.`);
});
