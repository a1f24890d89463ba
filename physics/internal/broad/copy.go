package broad

import "github.com/framerail/framerail/physics/internal/ids"

// edit returns a node that is about to be changed.
func (t *Tree) edit(index int32) *node {
	t.nodeLog.Mark(index)
	return &t.nodes[index]
}

// Begin follows h into its new epoch.
func (t *Tree) Begin(h *ids.History) {
	t.nodeLog.Begin(h)
	t.placeLog.Begin(h)
}

// CopyFrom makes t what src is, given where their histories part. Both must be refitted.
func (t *Tree) CopyFrom(src *Tree, fork ids.Fork) {
	ids.Copy(&t.nodes, src.nodes, t.nodeLog.CopyFrom(&src.nodeLog, fork))
	ids.Copy(&t.places, src.places, t.placeLog.CopyFrom(&src.placeLog, fork))
	t.spare, t.changed = append(t.spare[:0], src.spare...), append(t.changed[:0], src.changed...)
	t.version++
	t.root, t.count, t.changes, t.size, t.built = src.root, src.count, src.changes, src.size, src.built
}
