
const framesIn = (points) => points.reduce((sum, p) => sum + (p.others ?? 0) + 1, 0);

// Follower keeps a live page's data up to date. The page gathers the series itself, so that detail which the program
// has since merged stays.
class Follower {
  static silence = 3000; // ms after which a program is said not to answer, or to make no frames
  paused = false;
  state = "live"; // or "silent", or "ended"
  restarted = false;
  progressAt = performance.now();

  constructor(draw) {
    this.draw = draw;
    this.newest = data;
    byId("live").hidden = false;
    byId("pause").onclick = () => {
      this.paused = !this.paused;
      this.refresh();
    };
    for (const link of document.querySelectorAll("#live [download]")) {
      link.onclick = (event) => {
        if (!this.paused && this.state === "live") return;
        event.preventDefault();
        saveFromScreen(link.getAttribute("href"));
      };
    }
    this.refresh();
    this.follow();
  }

  // next waits for the program's next answer. A page that nobody watches asks only whether it is there.
  async next() {
    const known = framesIn((this.newest.run.series ?? []).slice(0, -1)); // the last point may still grow
    const alarm = setTimeout(() => this.enter("silent"), Follower.silence);
    try {
      const response = await ask(`page.json?wait&known=${known}${this.paused || document.hidden ? "&idle" : ""}`);
      if (response.status === 412) this.restarted = true;
      if (!response.ok) throw new Error(response.statusText);
      if (response.status === 200) this.take(await response.json(), Number(response.headers.get("Framerail-Skipped")));
      else this.progressAt = performance.now();
      return response.headers.has("Framerail-Ended") ? "ended" : "live";
    } finally {
      clearTimeout(alarm);
    }
  }

  take(next, skipped) {
    const series = [...this.newest.run.series ?? []], total = ({ run }) => run.frames + run.warmup;
    for (let held = framesIn(series); held > skipped;) held -= framesIn([series.pop()]);
    next.run.series = series.concat(next.run.series ?? []);
    if (total(next) > total(this.newest)) this.progressAt = performance.now();
    this.newest = next;
  }

  async follow() {
    // The next question goes out before the page is drawn, so that one is open when the program ends.
    for (let answer = this.next(); ;) {
      const state = await answer.catch(() => "silent");
      answer = state === "live" ? this.next() : new Promise((resume) => setTimeout(resume, 1000)).then(() => this.next());
      this.enter(state);
    }
  }

  enter(state) {
    if (state !== "silent" || this.state !== "ended") this.state = state;
    this.refresh();
  }

  refresh() {
    if (this.restarted && !this.paused) return void location.reload();
    const idle = performance.now() - this.progressAt > Follower.silence;
    const [text, kind] = [
      [this.restarted, "the program has restarted; resume to follow it", "bad"],
      [this.state === "ended", this.newest.run.failure ? "the program has failed" : "the program has ended", this.newest.run.failure ? "bad" : "note"],
      [this.state === "silent", "the program does not answer", "bad"],
      [this.paused, "paused; the program runs on", "note"],
      [idle, "connected, but no frames are running", "note"],
      [true, "live", "good"],
    ].find(([holds]) => holds).slice(1);
    show("status", `● ${text}`).className = kind;
    show("pause", this.paused ? "Resume" : "Pause");
    if (!this.paused && data !== this.newest) {
      data = this.newest;
      this.draw();
    }
  }
}
