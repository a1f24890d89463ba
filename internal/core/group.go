package core

// Group is a scope for names and topics. A nil one is the pipeline itself.
type Group struct {
	Name      string // with those of the groups around it
	Parent    *Group
	Shared    map[TopicKey]bool // the topics that are the parent's
	SharesAll bool              // it has none of its own
	Phase     bool
	Disabled  bool
}

// Enabled reports whether g and the groups around it are enabled.
func (g *Group) Enabled() bool { return g == nil || !g.Disabled && g.Parent.Enabled() }

// idle reports whether g is, or lies in, a phase that is not running.
func (g *Group) idle() bool { return g != nil && (g.Phase && g.Disabled || g.Parent.idle()) }

// Within reports whether g is other, or inside it. Everything is within nil.
func (g *Group) Within(other *Group) bool {
	return other == nil || g != nil && (g == other || g.Parent.Within(other))
}

// resolve returns the topic that a key without a scope means inside g.
func (g *Group) resolve(key TopicKey) TopicKey {
	if _, global := globalTopics.Load(key.Type); global {
		return key
	}
	for g != nil && (g.SharesAll || g.Shared[key]) {
		g = g.Parent
	}
	if g != nil {
		key.Scope = g.Name
	}
	return key
}

// TopicOf returns an inbox's topic, which is known before it is linked.
func TopicOf(in Gatherer) TopicKey {
	key := in.Stream().About().Topic
	return in.Scope().resolve(TopicKey{Type: key.Type, Name: key.Name})
}

// Origin returns the group from which an event of the frame that has just run came: the one at that index in the stream.
func (w *World) Origin(stream *Stream, index int) *Group {
	if stream.Stage != nil {
		return stream.Stage.Group
	}
	for _, in := range w.inboxes {
		if in.Stream() == stream {
			return in.Scope()
		}
	}
	for _, m := range w.timed.marks {
		if m.from.out == stream {
			if index--; index < 0 {
				return m.from.stage.Group
			}
		}
	}
	return nil
}
