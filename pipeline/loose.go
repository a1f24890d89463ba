package pipeline

import (
	"fmt"
	"slices"
	"strings"

	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/internal/rollback"
	"github.com/framerail/framerail/internal/suggest"
)

// warnOfLooseEnds logs the topics that were probably meant to be joined. Each is
// allowed, since a stage may read what only some programs write.
func (p *Pipeline) warnOfLooseEnds() {
	read, writers := map[core.TopicKey]bool{changeTopic: true, saveTopic: true, loadTopic: true}, map[core.TopicKey]string{}
	var written []core.TopicKey
	note := func(key core.TopicKey, by string) {
		if _, known := writers[key]; !known {
			writers[key], written = by, append(written, key)
		}
	}
	for _, in := range p.plan.inboxes {
		note(in.Stream().About().Topic, in.Stream().About().Owner)
	}
	for _, s := range p.plan.stages {
		for _, key := range s.Reads {
			read[key] = true
		}
		for _, key := range s.Writes {
			note(key, s.Name)
		}
	}
	for _, in := range p.plan.inboxes {
		// A recipe's stages may read it later.
		if _, isInbox := in.(*core.Inbox); isInbox && in.Stream().About().Owner != rollback.PresenceInbox && !read[in.Stream().About().Topic] && len(p.top.part.recipes) == 0 {
			p.config.Logger.Warn("nothing reads this inbox's topic, so its posts will be discarded; an inbox's name is not its topic, which pipeline.Topic sets",
				"inbox", in.Stream().About().Owner, "topic", in.Stream().About().Topic)
		}
	}
	warned := 0
	for _, s := range p.plan.stages {
		for _, key := range s.Reads {
			if _, known := writers[key]; known || warned == suggestedMistakes || p.world.Follow != nil || key == changedTopic || key == fileTopic {
				continue
			}
			if i := slices.IndexFunc(written, func(other core.TopicKey) bool { return !read[other] && near(key, other) }); i >= 0 {
				warned++
				s.Logger().Warn("nothing writes a topic that this stage reads, and nothing reads one like it",
					"reads", key, "unread", written[i], "from", writers[written[i]])
			}
		}
	}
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

// findUnsaveable returns why the linked plan cannot be saved, or nil.
func (p *plan) findUnsaveable() error {
	var silent []string
	var reasons []error
	presents := false
	for _, s := range p.stages {
		if s.Silent() {
			silent = append(silent, fmt.Sprintf("%q", s.Name))
		}
		if presents = presents || s.Presentation && len(s.Mutates) > 0; s.Saved() || !s.Presentation && !s.Async {
			continue
		}
		key, leaks := s.Leak()
		if !leaks && s.Presentation && slices.Contains(s.Writes, changeTopic) {
			key, leaks = changeTopic, true
		}
		if leaks && s.Presentation {
			reasons = append(reasons, fmt.Errorf("stage %q is Presentation, but the simulation reads its %v; post that to an inbox instead", s.Name, key))
		} else if leaks {
			reasons = append(reasons, fmt.Errorf("stage %q is Async and declares neither State nor Stateless, but the simulation reads its %v", s.Name, key))
		}
	}
	if len(silent) > 0 {
		const most = 20
		if more := len(silent) - most; more > 0 {
			silent = append(silent[:most], fmt.Sprintf("and %d more", more))
		}
		reasons = append(reasons, fmt.Errorf("these stages do not say what they keep: %s; give each Setup.State, stage.Stateless or stage.Presentation", strings.Join(silent, ", ")))
	}
	for _, part := range p.parts {
		reasons = append(reasons, part.typeError)
	}
	if presents {
		reasons = append(reasons, p.presentationMutates()...)
	}
	if err := join(reasons...); err != nil {
		return fmt.Errorf("%w: %w", ErrUnsaveable, err)
	}
	return nil
}

func (p *plan) presentationMutates() (reasons []error) {
	owned := func(s *core.Stage) (pointers []any) {
		for _, declared := range s.States {
			if declared.Saved {
				pointers = append(pointers, declared.Value)
			}
		}
		return slices.Concat(pointers, s.Uses, s.Mutates)
	}
	var all []any
	for _, s := range p.stages {
		all = append(all, owned(s)...)
	}
	regions, owners := regionsOf(slices.Values(all)), map[*region]*core.Stage{}
	for _, s := range p.stages {
		for _, pointer := range owned(s) {
			for _, r := range regions[pointer].inner {
				if s.Saved() {
					owners[r] = s
				}
			}
		}
	}
	for _, s := range p.stages {
		for _, pointer := range s.Mutates {
			inner := regions[pointer].inner
			if i := slices.IndexFunc(inner, func(r *region) bool { return owners[r] != nil }); s.Presentation && i >= 0 {
				reasons = append(reasons, fmt.Errorf("stage %q is Presentation, but Mutates a %T that stage %q has in the simulation", s.Name, pointer, owners[inner[i]].Name))
			}
		}
	}
	return reasons
}
