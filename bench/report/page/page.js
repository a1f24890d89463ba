
let data = JSON.parse(byId("data").textContent);
const updateCallbacks = [];

function onUpdate(callback) {
  updateCallbacks.push(callback);
  callback(data.run);
}

function addPanel(title, build) {
  const panel = el("div"), id = `panel-${byId("panels").children.length + 1}`;
  document.querySelector("main").append(el("section", { id }, el("h2", null, title), panel));
  byId("panels").append(el("a", { href: `#${id}` }, title, " ↓"));
  build(panel);
}

const seriesChart = new SeriesChart((point) => spikeView.pickNear(point));
const curveChart = new CurveChart();
const planView = new PlanView();
const spikeView = new SpikeView((spike) => {
  seriesChart.mark(spike?.frame);
  planView.draw(data.graph, spike?.path ?? []);
});

function draw() {
  drawSummary();
  seriesChart.draw(data);
  curveChart.draw(data);
  spikeView.draw();
  drawStages();
  drawTables();
  for (const callback of updateCallbacks) callback(data.run);
}

draw();
addEventListener("resize", () => spikeView.draw());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
if (liveToken) new Follower(draw);
