// Command guest pushes the puck in a match, and prints the state in which that ends.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"

	"github.com/framerail/framerail/examples/netplay/puck"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/netplay"
)

func main() {
	var net netplay.Flags
	net.Register(flag.CommandLine)
	flag.BoolVar(&net.DialOptions.WebSocket, "websocket", false, "use no UDP")
	flag.Parse()
	p := pipeline.New(pipeline.Config{})
	p.Add("game", new(puck.Game))
	session, err := netplay.Open[puck.Stick](context.Background(), p, &net)
	if err == nil {
		session.Set(puck.Stick{X: 1})
		err = p.Run(context.Background())
	}
	if err != nil {
		log.Fatal("it has ended: ", err)
	}
	fmt.Printf("it has ended: state %016x, %d desyncs\n", p.RunHash(), session.Status().Desyncs)
}
