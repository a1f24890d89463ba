package component

import (
	"fmt"
	"slices"
	"strings"

	"github.com/framerail/framerail/stage/entity"
)

// MaxTags is how many different tags a scene can have.
const MaxTags = 64

// Tags says what an entity is, for triggers to filter by. Tags match in any case.
type Tags []string

type tagSet uint64

func (s *Scene) defineTags() { s.tags = builtIn[tagSet](s, "Tags").values }

// Attach implements [Component].
func (t Tags) Attach(s *Scene, e entity.ID) error {
	set, err := s.intern(t)
	if err != nil {
		return err
	}
	return s.tags.Set(e, set)
}

// Detach implements [Component].
func (Tags) Detach(s *Scene, e entity.ID) { s.tags.Delete(e) }

// HasTag reports whether the entity has the tag.
func (s *Scene) HasTag(e entity.ID, tag string) bool { return s.tagsOf(e)&s.tagBit(tag) != 0 }

func (s *Scene) tagBit(tag string) tagSet {
	if i := slices.IndexFunc(s.tagNames, func(name string) bool { return strings.EqualFold(name, tag) }); i >= 0 {
		return 1 << i
	}
	return 0
}

func (s *Scene) tagsOf(e entity.ID) tagSet {
	if set := s.tags.Get(e); set != nil {
		return *set
	}
	return 0
}

func (s *Scene) intern(tags []string) (set tagSet, err error) {
	for _, tag := range tags {
		if s.tagBit(tag) == 0 {
			if len(s.tagNames) >= MaxTags {
				return 0, fmt.Errorf("the tag %q is one more than the %d that a scene can have (filter with a Func instead)", tag, MaxTags)
			}
			s.tagNames = append(s.tagNames, tag)
		}
		set |= s.tagBit(tag)
	}
	return set, nil
}
