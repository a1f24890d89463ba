package component

import (
	"fmt"
	"strings"

	"github.com/framerail/framerail/stage/entity"
)

// MaxTags is how many different tags a scene can have.
const MaxTags = 64

// Tags says what an entity is, for triggers to filter by. Tags match in any case.
type Tags []string

type tagSet uint64

type tagTable struct {
	*entity.Store[tagSet]
	bits map[string]tagSet
}

func (s *Scene) defineTags() {
	s.tags = tagTable{entity.NewStore[tagSet](s.world), map[string]tagSet{}}
}

// Attach implements [Component].
func (t Tags) Attach(s *Scene, e entity.ID) error {
	set, err := s.tags.intern(t)
	if err != nil {
		return err
	}
	return s.tags.Set(e, set)
}

// Detach implements [Component].
func (Tags) Detach(s *Scene, e entity.ID) { s.tags.Delete(e) }

// HasTag reports whether the entity has the tag.
func (s *Scene) HasTag(e entity.ID, tag string) bool {
	return s.tags.of(e)&s.tags.bits[strings.ToLower(tag)] != 0
}

func (t *tagTable) of(e entity.ID) tagSet {
	if set := t.Get(e); set != nil {
		return *set
	}
	return 0
}

func (t *tagTable) intern(tags []string) (set tagSet, err error) {
	for _, tag := range tags {
		key := strings.ToLower(tag)
		if t.bits[key] == 0 {
			if len(t.bits) == MaxTags {
				return 0, fmt.Errorf("the tag %q is one more than the %d that a scene can have (filter with a Func instead)", tag, MaxTags)
			}
			t.bits[key] = 1 << len(t.bits)
		}
		set |= t.bits[key]
	}
	return set, nil
}
