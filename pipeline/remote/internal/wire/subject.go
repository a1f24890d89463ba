package wire

import (
	"fmt"
	"regexp"
	"strings"
)

// Find is the subject on which servers are asked to describe themselves: the one that the message names, or all.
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

// AllServers is the name of a connection that many servers share.
const AllServers = "*"

// SplitName returns the parts of a login's name: none for the key, and three at most.
func SplitName(name string) ([]string, error) {
	if name == "" {
		return nil, nil
	}
	parts := strings.SplitN(name, ".", 3)
	for i, part := range parts {
		if err := CheckName([]string{"server name", "role", "id"}[i], part); err != nil && name != AllServers {
			return nil, fmt.Errorf("remote: in the name %.200q, %w", name, err)
		}
	}
	return parts, nil
}

// Permissions returns the subjects that the name with these parts needs.
func Permissions(parts []string) (publish, subscribe []string) {
	if len(parts) == 0 {
		return []string{Find}, []string{AboutSubject("*")}
	}
	server, role, id := parts[0], "*", "*"
	if len(parts) == 1 {
		all := []string{Find, UpSubject(server, role, id), ToSubject(server, role, id), TickSubject(server, role)}
		return append([]string{AboutSubject(server)}, all...), append([]string{AboutSubject("*")}, all...)
	}
	if role = parts[1]; len(parts) == 3 {
		id = parts[2]
	}
	return []string{Find, UpSubject(server, role, id)}, []string{AboutSubject(server), ToSubject(server, role, id), TickSubject(server, role)}
}
