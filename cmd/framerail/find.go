package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/internal/text"
	"github.com/framerail/framerail/pipeline/remote"
)

func newFindCommand() *cobra.Command {
	var credentials, authority string
	var wait time.Duration
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "find [URL]",
		Short: "List the servers on a NATS system, with their rate and players",
		Long:  "List the servers that answer on a NATS system. The URL is nats://127.0.0.1:4222 by default.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if wait <= 0 {
				return bench.Usagef("--wait must be positive")
			}
			at := remote.Endpoint{URL: append(args, "nats://127.0.0.1:4222")[0]}
			if credentials != "" {
				if at.Credentials, err = remote.ReadCredentials(credentials); err != nil {
					return err
				}
			}
			if at.TLS, err = remote.TrustTLS(authority); err != nil {
				return err
			}
			servers, err := remote.Find(cmd.Context(), at, wait)
			if err != nil {
				return err
			}
			if asJSON {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(append([]remote.About{}, servers...))
			}
			return printServers(cmd.OutOrStdout(), servers, at.URL)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&credentials, "credentials", "", "a `file` of credentials for that broker, not needed on loopback; a client's or a unit's find only their own server")
	flags.StringVar(&authority, "tls-ca", "", "a PEM `file` of the authority to trust, in place of the system's")
	flags.DurationVar(&wait, "wait", 500*time.Millisecond, "how long to wait for answers")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printServers(w io.Writer, servers []remote.About, url string) error {
	page := text.NewPage(w)
	var rows [][]string
	for _, s := range servers {
		var roles, units []string
		for _, role := range s.Roles {
			roles = append(roles, fmt.Sprintf("%s %d/%d", role.Name, role.Joined, role.Seats))
		}
		for _, unit := range s.Units {
			if unit.Joined == 0 {
				unit.Name += " (absent)"
			}
			units = append(units, unit.Name)
		}
		rows = append(rows, []string{s.Name, text.Rate(s.Rate), text.Number(s.Frames), strings.Join(roles, ", "), strings.Join(units, ", ")})
	}
	if rows == nil {
		page.Line("No server answered at %s.", text.Plain(url))
	} else {
		page.Table([]string{"server", "rate", "frames", "clients", "units"}, [][][]string{rows}, "clients", "units")
	}
	return page.Flush()
}
