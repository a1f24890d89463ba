package pipeline

import (
	"slices"
	"strings"

	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/rollback"
	"github.com/framerail/framerail/internal/suggest"
)

// warnOfLooseEnds logs a part's topics that were probably meant to be joined to others. Each is
// allowed, since a stage may read what only some programs write. Any goroutine may call it.
func (p *Pipeline) warnOfLooseEnds(plan *plan, of *part) {
	readers, writers := map[core.TopicKey]string{changeTopic: "", saveTopic: "", loadTopic: ""}, map[core.TopicKey]string{}
	var written []core.TopicKey
	note := func(name string, keys ...core.TopicKey) {
		for _, key := range keys {
			if _, known := writers[key]; !known {
				writers[key], written = name, append(written, key)
			}
		}
	}
	for _, in := range plan.inboxes {
		note(in.Stream().About().Owner, core.TopicOf(in))
	}
	for _, n := range plan.nodes {
		for _, key := range n.Reads {
			readers[key] = n.Name
		}
		note(n.Name, n.Writes...)
	}
	unread := func(key core.TopicKey) bool { _, known := readers[key]; return !known }
	for _, in := range of.inboxes {
		// A recipe's stages may read it later.
		if _, isInbox := in.(*core.Inbox); isInbox && in.Stream().About().Owner != rollback.PresenceInbox && unread(core.TopicOf(in)) && len(of.recipes) == 0 && of.recipe == nil {
			p.config.Logger.Warn("nothing reads this inbox's topic, so its posts will be discarded; an inbox's name is not its topic, which pipeline.Topic sets",
				"inbox", in.Stream().About().Owner, "topic", core.TopicOf(in))
		}
	}
	warned := 0
	warn := func(s *core.Stage, message string, args ...any) {
		warned++
		s.Logger().Warn(message, args...)
	}
	for _, s := range of.stages {
		for _, key := range s.Reads {
			if _, known := writers[key]; known || warned >= suggestedMistakes || p.world.Follow != nil || key == changedTopic || key == fileTopic {
				continue
			}
			if outer, found := around(key, writers); found {
				warn(s, "this stage will get no events on a topic, since the writer is outside its group; call pipeline.ShareTopic on the group", "reads", key, "from", outer)
			} else if i := slices.IndexFunc(written, func(other core.TopicKey) bool { return unread(other) && near(key, other) && !inside(other, key) }); i >= 0 {
				warn(s, "this stage reads a topic that nothing writes; did you mean the similar one that nothing reads?", "reads", key, "unread", written[i], "from", writers[written[i]])
			}
		}
		for _, key := range s.Writes {
			if outer, found := around(key, readers); found && unread(key) && warned < suggestedMistakes {
				warn(s, "this stage's events on a topic will reach no one, since the reader is outside its group; call pipeline.ShareTopic on the group", "writes", key, "to", outer)
			} else if of.recipe != nil && unread(key) && warned < suggestedMistakes {
				for other, by := range readers {
					if _, known := writers[other]; !known && by != "" && other.Scope == key.Scope && near(key, other) {
						warn(s, "this stage writes a topic that nothing reads; did you mean the similar one that nothing writes?", "writes", key, "unwritten", other, "to", by)
					}
				}
			}
		}
	}
}

// around returns who has the same topic as key in the nearest scope around its own.
func around(key core.TopicKey, owners map[core.TopicKey]string) (owner string, found bool) {
	for key.Scope != "" && !found {
		key.Scope = key.Scope[:max(strings.LastIndexByte(key.Scope, '/'), 0)]
		owner, found = owners[key]
	}
	return owner, found
}

// inside reports whether a is b's topic as a group inside b's scope has it.
func inside(a, b core.TopicKey) bool {
	_, found := around(a, map[core.TopicKey]string{b: ""})
	return found
}

// near reports whether two topics differ in one way only: by name, by group, by a
// pointer, or by the package of a type.
func near(a, b core.TopicKey) bool {
	if a.Type == b.Type {
		return a.Name == b.Name || a.Scope == b.Scope && (a.Name == "" || b.Name == "" || suggest.Hint(a.Name, slices.Values([]string{b.Name})) != "")
	}
	bare := func(key core.TopicKey) string {
		name := strings.TrimLeft(key.Type.String(), "*")
		return name[strings.IndexByte(name, '.')+1:]
	}
	return a.Name == b.Name && a.Scope == b.Scope && bare(a) == bare(b)
}
