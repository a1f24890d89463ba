
// layOut puts each node in a column to the right of all that it waits for, and
// orders each column by where its edges come from, which keeps crossings few.
function layOut({ nodes, edges }) {
  const into = nodes.map(() => []);
  for (const e of edges) into[e.to].push(e);
  const column = nodes.map(() => 0), row = [], columns = [];
  let afterInline = nodes.some((n) => n.kind === "inbox") ? 1 : 0;
  nodes.forEach((n, i) => {
    if (n.kind !== "inbox") {
      const forward = into[i].filter((e) => e.ordered || e.from < i);
      column[i] = Math.max(afterInline, ...forward.map((e) => column[e.from] + 1));
    }
    if (n.kind === "inline") afterInline = column[i] + 1;
    (columns[column[i]] ??= []).push(i);
  });
  columns.forEach((members) => {
    const pull = (i) => {
      const rows = into[i].filter((e) => column[e.from] < column[i]).map((e) => row[e.from]);
      return rows.length ? rows.reduce((a, b) => a + b) / rows.length : 1e6;
    };
    members.sort((a, b) => pull(a) - pull(b)).forEach((i, place) => { row[i] = place; });
  });
  return { column, row, columns: columns.length, rows: Math.max(...row) + 1 };
}

function drawGraph(graph, path, room) {
  if (!graph) return note("The plan is too large to draw here. Export it with framerail report --dot.");
  const nodes = graph.nodes ?? [], edges = graph.edges ?? [];
  if (nodes.length === 0) return note("There are no stages.");
  const { column, row, columns, rows } = layOut({ nodes, edges });
  const pitch = Math.min(200, Math.max(130, (room - 8) / columns)), width = pitch - 34, height = 42, gap = 20;
  const x = (i) => 4 + column[i] * pitch, y = (i) => 22 + row[i] * (height + gap);
  const onPath = (e) => e.ordered && path.includes(e.from) && path[path.indexOf(e.from) + 1] === e.to;

  const edge = (e) => {
    const [x1, y1, x2, y2] = [x(e.from) + width, y(e.from) + height / 2, x(e.to) - 2, y(e.to) + height / 2];
    // A long or backward edge runs in the gap above its target's row, clear of other nodes.
    const lane = y(e.to) - gap / 2;
    const d = column[e.to] === column[e.from] + 1
      ? `M${x1} ${y1}C${x1 + 18} ${y1} ${x2 - 22} ${y2} ${x2} ${y2}`
      : `M${x1} ${y1}C${x1 + 22} ${y1} ${x1 + (x2 > x1 ? 6 : 22)} ${lane} ${x1 + (x2 > x1 ? 30 : 0)} ${lane}` +
        `H${x2 - (x2 > x1 ? 30 : 0)}C${x2 - (x2 > x1 ? 8 : 24)} ${lane} ${x2 - 24} ${y2} ${x2} ${y2}`;
    return svg("path", {
      d, fill: "none", stroke: onPath(e) ? "var(--accent)" : "var(--faint)", "stroke-width": onPath(e) ? 2 : 1.1,
      "stroke-dasharray": !e.ordered && "4 3", "marker-end": "url(#arrow)",
    }, svg("title", null, `${nodes[e.from].name} → ${nodes[e.to].name}\n${(e.topics ?? []).join("\n")}`));
  };
  const box = (n, i) => svg("g", { transform: `translate(${x(i)} ${y(i)})` },
    svg("title", null, n.name),
    svg("rect", {
      width, height, rx: n.kind === "inbox" ? height / 2 : 7, "stroke-dasharray": n.kind === "async" && "4 3",
      fill: path.includes(i) ? "var(--chosen)" : "var(--card)", stroke: path.includes(i) ? "var(--accent)" : "var(--faint)",
    }),
    n.kind !== "inbox" && svg("rect", { x: 7, y: 8, width: 4, height: height - 16, rx: 2, fill: stageColour(i) }),
    svg("text", { class: "name", x: 18, y: 18 }, clip(n.name, width - 22)),
    svg("text", { x: 18, y: 33 }, clip(n.note, width)));

  return svg("svg", { width: columns * pitch, height: 8 + rows * (height + gap), role: "img", "aria-label": "The plan" },
    svg("marker", { id: "arrow", viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 8, markerHeight: 8, markerUnits: "userSpaceOnUse", orient: "auto" },
      svg("path", { d: "M0 0L8 4L0 8z", fill: "var(--faint)" })),
    edges.map(edge), nodes.map(box));
}
