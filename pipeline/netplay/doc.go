// Package netplay lets players on several machines share one simulation, with no network
// code in the game. docs/netplay.md is its manual.
//
// Every process runs the same stages. The host fixes each frame's inputs and never waits.
// A guest runs ahead on predictions, and where one was wrong goes back and runs those frames again.
// The game reads [Input] and [Presence] events, and [Sample] or [Session.Set] says what this
// machine's player holds:
//
//	var net netplay.Flags // --serve, --join, --spectate and --net
//	net.Register(flag.CommandLine)
//	flag.Parse()
//	session, err := netplay.Open[Pad](ctx, p, &net)
//
// [Listen], [Host], [Dial] and [Join] are the same in steps, and a [Harness] runs a match in a test.
package netplay
