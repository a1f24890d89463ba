
const boxHeight = 42, rowGap = 38, boxGap = 14, laneWidth = 9;

// rankNodes puts each node in a layer below all that it waits for, and returns the layers.
function rankNodes({ nodes, edges }) {
  const rank = nodes.map(() => 0), layers = [], into = nodes.map(() => []);
  for (const e of edges) if (e.ordered || e.from < e.to) into[e.to].push(e.from);
  let afterInline = nodes.some((n) => n.kind === "inbox") ? 1 : 0;
  nodes.forEach((n, i) => {
    if (n.kind !== "inbox") rank[i] = Math.max(afterInline, ...into[i].map((from) => rank[from] + 1));
    if (n.kind === "inline") afterInline = rank[i] + 1;
    (layers[rank[i]] ??= []).push(i);
  });
  return layers;
}

// layOut returns each node's box, and the slots that each edge passes through from the upper of its ends to the lower.
// The plan runs downward, and a layer too wide for the room is wrapped. An edge has a slot of its own in each row
// that it crosses, while there is room, so that it passes between the boxes and joins no other.
function layOut(graph, room) {
  const boxes = graph.nodes.map((n) => ({
    width: clamp(Math.max(textWidth(n.name, fonts.name), textWidth(n.note, fonts.plain)) + 28, 70, 240), gap: boxGap, above: [],
  }));
  const rows = [], widthOf = (row) => row.reduce((sum, slot) => sum + slot.width + slot.gap, 0);
  rankNodes(graph).forEach((layer) => {
    rows.push([]);
    for (const box of layer.map((i) => boxes[i])) {
      if (rows.at(-1).length > 0 && widthOf([...rows.at(-1), box]) > room) rows.push([]);
      box.row = rows.length - 1;
      rows.at(-1).push(box);
    }
  });
  const routes = new Map();
  for (const e of graph.edges.toSorted((a, b) => b.ordered - a.ordered)) {
    const [upper, lower] = [boxes[e.from], boxes[e.to]].sort((a, b) => a.row - b.row), route = [upper];
    for (let row = upper.row + 1; row < lower.row; row++) {
      if (widthOf(rows[row]) + laneWidth > room) continue;
      route.push({ width: 0, gap: laneWidth, row, above: [route.at(-1)] });
      rows[row].push(route.at(-1));
    }
    if (upper.row < lower.row) lower.above.push(route.at(-1));
    routes.set(e, [...route, lower]);
  }
  for (const row of rows) placeRow(row, room);
  return { boxes, routes, height: rows.length * (boxHeight + rowGap) - rowGap / 2 };
}

// placeRow puts each slot as near as it can be to the middle of what leads to it, which keeps crossings few.
function placeRow(row, room) {
  const half = (slot) => (slot.width + slot.gap) / 2;
  for (const slot of row) {
    slot.y = 4 + slot.row * (boxHeight + rowGap);
    slot.x = slot.above.length ? slot.above.reduce((sum, from) => sum + from.x, 0) / slot.above.length : room / 2;
  }
  // Slots that would overlap form a run, which is centred on their wishes.
  const runs = [];
  for (const slot of row.sort((a, b) => a.x - b.x)) {
    let run = { slots: [slot], width: 2 * half(slot), wish: slot.x - half(slot) };
    const left = (r) => clamp(r.wish / r.slots.length, 0, Math.max(room - r.width, 0));
    while (runs.length > 0 && runs.at(-1).left + runs.at(-1).width > left(run)) {
      const before = runs.pop();
      run = { slots: [...before.slots, ...run.slots], width: before.width + run.width, wish: before.wish + run.wish - before.width * run.slots.length };
    }
    runs.push({ ...run, left: left(run) });
  }
  for (let { slots, left } of runs) {
    for (const slot of slots) [slot.x, left] = [left + half(slot), left + 2 * half(slot)];
  }
}

// edgePaths returns each edge's outline. The edges that meet one side of a box are spread along it.
function edgePaths({ routes }) {
  const sides = new Map(), ends = new Map();
  const meet = (box, side, toward) => {
    const end = { toward }, both = sides.get(box) ?? sides.set(box, [[], []]).get(box);
    both[side].push(end);
    return end;
  };
  for (const [e, route] of routes) {
    ends.set(e, [meet(route[0], 1, route[1].x), meet(route.at(-1), route[0].row === route.at(-1).row ? 1 : 0, route.at(-2).x)]);
  }
  for (const [box, both] of sides) {
    for (const side of both) {
      const pitch = Math.min((box.width - 24) / side.length, 14);
      side.sort((a, b) => a.toward - b.toward).forEach((end, i) => { end.x = box.x + pitch * (i - (side.length - 1) / 2); });
    }
  }
  return new Map([...routes].map(([e, route]) => {
    const [start, end] = ends.get(e), lower = route.at(-1);
    let x = start.x, y = route[0].y + boxHeight, d = `M${x} ${y}`;
    if (route[0].row === lower.row) return [e, `${d}C${x} ${y + 24} ${end.x} ${y + 24} ${end.x} ${y}`];
    for (const slot of route.slice(1)) {
      const to = slot === lower ? end.x : slot.x;
      d += `C${x} ${y + rowGap * 0.6} ${to} ${slot.y - rowGap * 0.6} ${to} ${slot.y}` + (slot === lower ? "" : `v${boxHeight}`);
      [x, y] = [to, slot.y + boxHeight];
    }
    return [e, d];
  }));
}

// foldGroups returns the graph with one node for each group that is not open. A node's stages are those that it stands for.
function foldGroups(graph, isOpen) {
  const nodes = [], groups = new Map(), edges = new Map();
  const places = graph.nodes.map((n, i) => {
    const parts = n.group ? n.group.split("/") : [];
    const group = parts.map((_, depth) => parts.slice(0, depth + 1).join("/")).find((name) => !isOpen(name));
    if (group == null) return nodes.push({ ...n, stages: [i] }) - 1;
    if (!groups.has(group)) groups.set(group, nodes.push({ name: group, kind: "group", stages: [] }) - 1);
    const folded = nodes[groups.get(group)];
    folded.note = `group of ${folded.stages.push(i)}`;
    return groups.get(group);
  });
  for (const e of graph.edges ?? []) {
    const from = places[e.from], to = places[e.to], key = `${from} ${to}`;
    if (from === to) continue;
    const joined = edges.get(key) ?? edges.set(key, { from, to, ordered: false, topics: [] }).get(key);
    joined.ordered ||= e.ordered && from < to; // two groups may each wait for a part of the other
    joined.topics = [...new Set([...joined.topics, ...e.topics ?? []])];
  }
  return { nodes, edges: [...edges.values()], places };
}

// PlanView draws the plan. Groups are folded until they are picked, unless they hold most of it.
// Picking a node shows its edges alone, and lists them in words.
class PlanView {
  picked = null;

  opened = new Set();

  draw(graph, stagePath) {
    const room = byId("graph").clientWidth;
    if (!graph) return void show("graph", note("The plan is too large to draw here. Export it with framerail report --dot."));
    if (!graph.nodes) return void show("graph", note("There are no stages."));
    const holdsMost = (name) => graph.nodes.filter((n) => `${n.group}/`.startsWith(`${name}/`)).length * 3 > graph.nodes.length * 2;
    const { nodes, edges, places } = foldGroups(graph, (name) => this.opened.has(name) || holdsMost(name));
    const path = [...new Set(stagePath.map((i) => places[i]))], layout = layOut({ nodes, edges }, room), paths = edgePaths(layout);
    if (!(this.picked < nodes.length)) this.picked = null;
    const pick = (i) => {
      if (nodes[i].kind === "group") this.opened.add(nodes[i].name);
      this.picked = this.picked === i || nodes[i].kind === "group" ? null : i;
      this.draw(graph, stagePath);
    };
    const foldAll = () => {
      this.opened.clear();
      this.picked = null;
      this.draw(graph, stagePath);
    };
    const touches = (e) => e.from === this.picked || e.to === this.picked;
    const edge = (e) => {
      const onPath = e.ordered && path.includes(e.from) && path[path.indexOf(e.from) + 1] === e.to;
      const marker = layout.routes.get(e)[0] === layout.boxes[e.from] ? "marker-end" : "marker-start";
      return svg("path", {
        d: paths.get(e), class: ["edge", !e.ordered && "events", (this.picked == null ? onPath : touches(e)) ? "lit" : this.picked != null && "dim"].filter(Boolean).join(" "),
        [marker]: "url(#arrow)",
      }, svg("title", null, `${nodes[e.from].name} → ${nodes[e.to].name}\n${(e.topics ?? []).join("\n")}`));
    };
    const box = (n, i) => {
      const { x, y, width } = layout.boxes[i];
      return svg("g", {
        transform: `translate(${x - width / 2} ${y})`, class: path.includes(i) ? "node critical" : "node", "data-key": i,
        tabindex: 0, role: "button", "aria-pressed": String(i === this.picked),
        onclick: () => pick(i), onkeydown: (event) => (event.key === "Enter" || event.key === " ") && (event.preventDefault(), pick(i)),
      },
      svg("title", null, n.name),
      svg("rect", { class: "box", width, height: boxHeight, rx: n.kind === "inbox" ? boxHeight / 2 : 7, "stroke-dasharray": n.kind === "async" && "4 3" }),
      n.kind !== "inbox" && n.stages.slice(0, 6).map((stage, k, { length }) =>
        svg("rect", { x: 7, y: 8 + k * (boxHeight - 16) / length, width: 4, height: (boxHeight - 16) / length, rx: 2, fill: stageColour(stage) })),
      svg("text", { class: "name", x: 17, y: 18 }, clip(n.name, width - 24, fonts.name)),
      svg("text", { x: 17, y: 33 }, clip(n.note, width - 24, fonts.plain)));
    };
    show("links", [this.describe(nodes, edges), this.opened.size > 0 && [" ", el("button", { onclick: foldAll }, "Fold groups")]]);
    show("graph", svg("svg", { width: room, height: layout.height, role: "group", "aria-label": "The plan" },
      svg("marker", { id: "arrow", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 7, markerHeight: 7, markerUnits: "userSpaceOnUse", orient: "auto-start-reverse" },
        svg("path", { d: "M0 0L8 4L0 8z", fill: "var(--faint)" })),
      svg("g", null, edges.map(edge)), svg("g", null, nodes.map(box))));
  }

  describe(nodes, edges) {
    const i = this.picked;
    if (i == null) return note("Pick a stage to see what it waits for" + (nodes.some((n) => n.kind === "group") ? ", or a group to open it." : "."));
    const list = (label, ordered, near, far) => {
      const names = edges.filter((e) => e[near] === i && e.ordered === ordered).map((e) => nodes[e[far]].name);
      return names.length > 0 && [note(` ${label} `), names.join(" · ")];
    };
    return [el("b", null, nodes[i].name), list("waits for", true, "to", "from") || note(" waits for no stage;"),
      list("comes before", true, "from", "to"), list("also reads from", false, "to", "from"), list("also writes to", false, "from", "to")];
  }
}
