package pipeline

import (
	"fmt"
	"slices"
	"strings"

	"github.com/framerail/framerail/internal/core"
)

// simulationReads reports whether a stage that is saved reads the topic.
func (p *plan) simulationReads(key core.TopicKey) bool {
	if p.simulated == nil {
		p.simulated = map[core.TopicKey]bool{}
		for _, n := range p.nodes {
			for i := 0; i < len(n.Reads) && n.Saved(); i++ {
				p.simulated[n.Reads[i]] = true
			}
		}
	}
	return p.simulated[key]
}

// findUnsaveable returns why the plan cannot be saved, or nil.
func (p *plan) findUnsaveable() error {
	var silent []string
	var reasons []error
	presents := false
	for _, s := range p.nodes {
		if s.Silent() {
			silent = append(silent, fmt.Sprintf("%q", s.Name))
		}
		if presents = presents || s.Presentation && len(s.Mutates) > 0; s.Saved() || !s.Presentation && !s.Async {
			continue
		}
		leak := slices.IndexFunc(s.Writes, func(key core.TopicKey) bool { return p.simulationReads(key) || s.Presentation && key == changeTopic })
		if leak < 0 {
			continue
		}
		if key := s.Writes[leak]; s.Presentation {
			reasons = append(reasons, fmt.Errorf("stage %q is Presentation, but the simulation reads its %v; post that to an inbox instead", s.Name, key))
		} else {
			reasons = append(reasons, fmt.Errorf("stage %q is Async and declares neither State nor Stateless, but the simulation reads its %v", s.Name, key))
		}
	}
	if len(silent) > 0 {
		const most = 20
		if more := len(silent) - most; more > 0 {
			silent = append(silent[:most], fmt.Sprintf("and %d more", more))
		}
		reasons = append(reasons, fmt.Errorf("these stages do not declare their state: %s; give each Setup.State, stage.Stateless or stage.Presentation", strings.Join(silent, ", ")))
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
	for _, s := range p.nodes {
		all = append(all, owned(s.Stage)...)
	}
	regions, owners := regionsOf(slices.Values(all)), map[*region]*core.Stage{}
	for _, s := range p.nodes {
		for _, pointer := range owned(s.Stage) {
			for _, r := range regions[pointer].inner {
				if s.Saved() {
					owners[r] = s.Stage
				}
			}
		}
	}
	for _, s := range p.nodes {
		for _, pointer := range s.Mutates {
			inner := regions[pointer].inner
			if i := slices.IndexFunc(inner, func(r *region) bool { return owners[r] != nil }); s.Presentation && i >= 0 {
				reasons = append(reasons, fmt.Errorf("stage %q is Presentation, but Mutates a %T that stage %q has in the simulation", s.Name, pointer, owners[inner[i]].Name))
			}
		}
	}
	return reasons
}
