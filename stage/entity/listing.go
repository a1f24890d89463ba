package entity

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// list fills in the answer to a request that runs nothing.
func (w *World) list(from Origin, r Request, answer *Response) (err error) {
	switch r.Kind {
	case Run:
	case ListActions:
		answer.Entity, err = w.reach(from, r)
		answer.Actions = w.Actions(answer.Entity)
	case ListEntities:
		answer.Entities, answer.Matches = w.search(from, r.Name)
	default:
		err = fmt.Errorf("entity: %d is not a kind of request (use Run, ListActions or ListEntities)", r.Kind)
	}
	return err
}

// search finds, among the entities that an origin may use, named ones by a part of the name and others by their whole ID.
func (w *World) search(from Origin, part string) (found []Info, matches int) {
	if strings.HasPrefix(part, "#") {
		if e, err := w.reach(from, Request{Name: part}); err == nil {
			return []Info{{e, w.Name(e)}}, 1
		}
		return nil, 0
	}
	part = strings.ToLower(part)
	trusted := w.Trusts(from)
	for e, name := range w.names {
		if (trusted || w.granted(e, from)) && strings.Contains(strings.ToLower(name), part) {
			found = append(found, Info{e, name})
		}
	}
	slices.SortFunc(found, func(a, b Info) int { return byIndex(a.ID, b.ID) })
	matches, found = len(found), found[:min(len(found), MaxListed)]
	if part != "" {
		return found, matches
	}
	usable, matches := w.All(), w.living
	if !trusted {
		given := slices.DeleteFunc(slices.SortedFunc(maps.Keys(w.grants), byIndex), func(e ID) bool { return !w.granted(e, from) })
		usable, matches = slices.Values(given), len(given)
	}
	for e := range usable {
		if len(found) == MaxListed {
			break
		}
		if _, named := w.names[e]; !named {
			found = append(found, Info{e, e.String()})
		}
	}
	return found, matches
}

func byIndex(a, b ID) int { return cmp.Compare(a.index(), b.index()) }
