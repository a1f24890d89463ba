
// Tree shows two states as one tree. The program holds them, and sends only the rows that are open.
class Tree {
  static pageSize = 100;
  open = {};
  changedOnly = false;
  search = "";
  picked = "";
  reveal = "";
  edits = 0;

  // reload must call request, and hand what comes back to draw. cells gives a row's values.
  constructor(node, { reload, cells, pick }) {
    Object.assign(this, { node, reload, cells, pick });
  }

  request() {
    this.asked = this.edits;
    return { open: this.open, changedOnly: this.changedOnly, search: this.search, reveal: this.reveal };
  }

  change(settings) {
    Object.assign(this, settings);
    this.edits++;
    this.reload();
  }

  turnTo(path, first) {
    const open = { ...this.open, [path]: first };
    if (first === undefined) delete open[path];
    this.change({ open, reveal: "" });
  }

  draw(tree, heading) {
    if (this.asked !== this.edits) return; // a newer answer is on its way
    this.open = tree.open;
    const empty = this.search ? "Nothing matches." : this.changedOnly ? "Nothing changed." : "No stage of the simulation declares any state.";
    show(this.node, heading, tree.rows.map((row) => [this.row(row), row.listed > Tree.pageSize && this.pager(row)]),
      tree.rows.length === 0 && note(empty), tree.more && note("There are more; type more to narrow them down."));
    const picked = this.node.querySelector(".picked");
    if (this.reveal && picked) this.node.scrollTop += picked.getBoundingClientRect().top - this.node.getBoundingClientRect().top - this.node.clientHeight / 2;
    this.reveal = "";
  }

  row(row) {
    const open = Object.hasOwn(this.open, row.path);
    const toggle = () => this.turnTo(row.path, open ? undefined : 0);
    const pick = () => {
      this.pick?.(row);
      if (this.search) byId("search").value = "";
      this.change({ picked: row.path, reveal: this.search ? row.path : "", search: "" });
    };
    return el("div", { "data-key": row.path, class: `row${row.changed ? " changed" : ""}${row.path === this.picked ? " picked" : ""}` },
      el("span", { class: "label", style: `padding-left:${4 + 14 * row.depth}px`, title: row.path },
        row.parts > 0 ? el("button", { type: "button", class: "twist", "aria-expanded": `${open}`, "aria-label": `Open ${row.name}`, onclick: toggle }, open ? "▾" : "▸") : el("i", { class: "twist" }),
        el("button", { type: "button", class: "name", onclick: pick, ondblclick: row.parts > 0 && toggle }, row.name),
        row.parts > 8 && note(` ${number(row.parts)}`)),
      this.cells(row).map((cell) => fill(cell, { onclick: pick }, [])));
  }

  pager(row) {
    const first = this.open[row.path], last = Math.min(first + Tree.pageSize, row.listed);
    const turn = (label, to) => el("button", { type: "button", class: "page", disabled: to < 0 || to >= row.listed || to === first, onclick: () => this.turnTo(row.path, to) }, label);
    return el("div", { "data-key": `pages of ${row.path}`, class: "row pager", style: `padding-left:${34 + 14 * row.depth}px` },
      turn("First", 0), " ", turn("Back", first - Tree.pageSize), " ", turn("On", last), " ", turn("Last", row.listed - 1 - (row.listed - 1) % Tree.pageSize),
      note(` ${number(first + 1)} to ${number(last)} of ${number(row.listed)}`));
  }
}

const valueCell = (row, text, ...children) => el("span", { class: row.parts > 0 ? "whole" : "value", title: text }, children.length > 0 ? children : text);
