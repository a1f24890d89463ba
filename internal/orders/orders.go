// Package orders is what `framerail up` and its children say to each other.
package orders

import "encoding/json"

const (
	// Variable is set in a child's environment.
	Variable = "FRAMERAIL_UP"
	// Version is that of the orders.
	Version = 1
	// Ready is the line that a child prints once it is ready.
	Ready = "framerail:ready"
	// Begin is the line that follows a server's orders once the others are ready.
	Begin = "begin"
)

// Orders is the first line of a child's standard input.
type Orders struct {
	Version  int    `json:"version"`
	Type     string `json:"type"`
	Name     string `json:"name"`
	Role     string `json:"role,omitempty"`
	Restarts int    `json:"restarts"`
	// StopTimeout is how long the launcher waits for the child to end, in milliseconds.
	StopTimeout int64 `json:"stopTimeoutMs"`

	URL      string `json:"url"`
	Login    string `json:"login"`
	Password string `json:"password"`
	CAFile   string `json:"caFile,omitempty"`

	Rate     float64         `json:"rate"`
	Seed     uint64          `json:"seed,string"`
	Frames   uint64          `json:"frames,omitempty"`
	Settings json.RawMessage `json:"settings"`
}
