
const latencyOf = (spike) => spike.frame.end - spike.frame.due;

function describePath(path) {
  const ends = 8, names = path.map((i) => data.run.stages[i].name);
  if (names.length > 3 * ends) names.splice(ends, names.length - 2 * ends, `(${count(names.length - 2 * ends, "stage")})`);
  return names.join(" → ");
}

// SpikeView lists the worst frames and explains one. It follows the very worst until the reader picks or zooms. From
// then on that frame stays, even if worse ones push it out of the program's list. It tells changed which is shown.
class SpikeView {
  pinned = null;
  around = false;
  excuse = null; // why the frame that was clicked is not the one shown

  constructor(changed) {
    this.changed = changed;
    this.timeline = new Timeline(byId("timeline"), () => { this.pinned = this.shown; });
  }

  get spikes() {
    const kept = data.run.spikes ?? [];
    this.pinned = kept.find((s) => s.frame.number === this.pinned?.frame.number) ?? this.pinned;
    return !this.pinned || kept.includes(this.pinned) ? kept : [...kept, this.pinned];
  }

  pick(spike, around = this.around, excuse = null) {
    Object.assign(this, { pinned: spike, around, excuse });
    this.timeline.zoom.reset();
    this.draw();
  }

  // pickNear opens the timeline that has a point of the series, or else the nearest.
  pickNear(point) {
    const { spikes } = this, distance = (s) => Math.abs(s.frame.number - point.frame);
    const has = (s) => s.around?.some((f) => f.number === point.frame);
    // A frame that was left behind is explained by the stall, however long ago that was.
    const stall = point.missed && !data.run.rooms && spikes.filter((s) => s.frame.missed && s.frame.number < point.frame && s.cause === point.cause && s.stage === point.stage &&
      data.run.series.every((p) => p.missed || p.frame < s.frame.number || p.frame > point.frame)).sort((a, b) => distance(a) - distance(b))[0];
    const [nearest] = spikes.toSorted((a, b) => distance(a) - distance(b));
    if (!nearest) return;
    const clicked = `Frame ${point.frame} took ${duration(point.latency)}${point.cause ? `: ${describeBlame(point)}` : ""}.`;
    if (distance(nearest) === 0) this.pick(nearest);
    else if (stall) this.pick(stall, has(stall), `${clicked} It was still behind after frame ${stall.frame.number}, which is shown.`);
    else if (spikes.some(has)) this.pick(spikes.find(has), true, `${clicked} It is among the frames around this one.`);
    else this.pick(nearest, this.around, `${clicked} It has no timeline: only the worst ${number(data.run.spikes.length)} are kept (Options.Spikes). This is the nearest of them.`);
  }

  draw() {
    const { spikes } = this, spike = (this.shown = this.pinned ?? spikes[0]);
    show("spikes", spikes.map((s) => el("button", {
      type: "button", "data-key": s.frame.number, "aria-pressed": String(s === spike), title: describeBlame(s), onclick: () => this.pick(s),
    }, el("b", { class: s.frame.missed && "bad" }, duration(latencyOf(s))),
    el("span", null, swatch(causeColour(s.cause)), describeBlame({ ...s, zone: "" })), note(s.room ?? `#${s.frame.number}`))));
    byId("spike").hidden = !spike;
    if (spike) this.explain(spike);
    this.changed(spike);
  }

  explain(spike) {
    const latency = latencyOf(spike), parts = spike.parts ?? [], { frame, own } = spike;
    show("spike-head",
      el("p", { class: "excuse", role: "status" }, this.excuse),
      el("div", { class: "heading" },
        el("span", null, el("b", null, `Frame ${spike.room ? `${spike.roomFrame ?? 0} of “${spike.room}”` : frame.number} took ${duration(latency)}`),
          own ? `: it began behind, after ${describeBlame(spike)}. Its own time went to ${describeBlame(own)}.` : `: ${describeBlame(spike)}`),
        !spike.room && el("label", { class: "note" }, el("input", { type: "checkbox", checked: this.around && "", onchange: () => this.pick(spike, !this.around) }), " frames around it")),
      el("div", { class: "parts" }, parts.map((p) => el("i", { style: `flex:${p.time / latency * 1000};background:${causeColour(p.cause)}` }))),
      el("div", { class: "legend" }, parts.filter((p) => p.time >= latency / 200).map((p) =>
        el("span", null, swatch(causeColour(p.cause)), `${data.causes[p.cause]} ${duration(p.time)} `, p.usual > 0 && note(`(usually ${duration(p.usual)})`)))));
    this.timeline.draw(data, spike, this.around);
    show("spike-foot", spike.path && `Critical path: ${describePath(spike.path)} · `, "drag, or press + and −, to zoom",
      frame.droppedSpans && ` · ${count(frame.droppedSpans, "span")} not kept`);
  }
}
