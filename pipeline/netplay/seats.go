package netplay

import (
	"slices"

	"github.com/framerail/framerail/stage"
)

// A census is the last Presence event of each seat that the simulation believes taken. It is saved
// with the simulation, so after a restore it says which players that must be told have come or gone.
type census []Presence

func (c *census) keep(s *stage.Setup) stage.Func {
	s.State("taken", c)
	stage.On(s, func(_ *stage.Frame, e Presence) error {
		*c = slices.DeleteFunc(*c, func(old Presence) bool { return old.Player == e.Player })
		if e.Change != Left {
			*c = append(*c, e)
		}
		return nil
	})
	return nil
}

// changesTo returns the events that make the census agree with who is seated. Each of those is Dropped or Joined.
func (c census) changesTo(seated []Presence) (changes []Presence) {
	for _, was := range c {
		if !slices.ContainsFunc(seated, func(is Presence) bool { return is.Player == was.Player }) {
			changes = append(changes, Presence{was.Player, Left, was.Name})
		}
	}
	for _, is := range seated {
		i := slices.IndexFunc(c, func(was Presence) bool { return was.Player == is.Player })
		if i < 0 {
			changes = append(changes, Presence{is.Player, Joined, is.Name})
		}
		switch wasAway := i >= 0 && c[i].Change == Dropped; {
		case is.Change == Dropped && !wasAway:
			changes = append(changes, is)
		case is.Change != Dropped && i >= 0 && (wasAway || c[i].Name != is.Name):
			changes = append(changes, Presence{is.Player, Returned, is.Name})
		}
	}
	return changes
}
