package main

import (
	"github.com/spf13/cobra"

	"github.com/framerail/framerail/bench"
	"github.com/framerail/framerail/pipeline/remote"
)

func newCredentialsCommand() *cobra.Command {
	var from, name string
	cmd := &cobra.Command{
		Use:   "credentials FILE",
		Short: "Make a key for a broker, or issue credentials from one",
		Long: `Write credentials to a new file that only you can read. Without flags, they are a new key.
Credentials can issue any name below their own: game, game.players, game.players.alice.`,
		Example: "  framerail credentials key.json\n" +
			"  framerail credentials alice.json --from key.json --name game.players.alice",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("name") {
				return remote.NewKey().WriteFile(args[0])
			}
			if name == "" {
				return bench.Usagef("--name is empty, which would copy the key itself")
			}
			issuer, err := remote.ReadCredentials(from)
			if err != nil {
				return err
			}
			issued, err := issuer.Issue(name)
			if err != nil {
				return err
			}
			return issued.WriteFile(args[0])
		},
	}
	cmd.Flags().StringVar(&from, "from", "", "the `file` of the key, or of credentials above the name")
	cmd.Flags().StringVar(&name, "name", "", "whom they are for, such as game.players.alice")
	cmd.MarkFlagsRequiredTogether("from", "name")
	return cmd
}
