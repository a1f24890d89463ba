// Package console runs actions from typed commands.
//
//	c := console.New(p)
//	c.Serve(os.Stdin, os.Stdout)
//
// A command is written like an action:
//
//	Exec(door, Unlock, gold)
//	Select(player)
//	SelectedExec(WalkForward, 10)
//
// Commands enter the pipeline through an inbox, so a journal records them.
package console
