package wire

import (
	"fmt"
	"regexp"
)

// Find is the subject on which every server is asked to describe itself.
const Find = "framerail.find"

// Units is the role of every unit.
const Units = "units"

// UpSubject is where one peer, and no other, may publish. So the subject proves the sender.
func UpSubject(server, role, id string) string {
	return "framerail." + server + ".up." + role + "." + id
}

// ToSubject is where the server writes to one peer.
func ToSubject(server, role, id string) string {
	return "framerail." + server + ".to." + role + "." + id
}

// TickSubject is where the server writes to all the clients of a role.
func TickSubject(server, role string) string { return "framerail." + server + ".tick." + role }

// AboutSubject is where a server answers Find. A reply subject would let the
// asker choose where the server publishes, so none is ever used.
func AboutSubject(server string) string { return "framerail." + server + ".about" }

var validName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// CheckName returns an error unless name can be one part of a subject.
func CheckName(what, name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("the %s %.80q must be 1 to 64 ASCII letters, digits, hyphens and underscores", what, name)
	}
	return nil
}
