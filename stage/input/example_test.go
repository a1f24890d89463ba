package input_test

import (
	"fmt"
	"log"

	"github.com/framerail/framerail/stage/input"
)

func ExampleAssign() {
	keys, err := input.NewMapper(input.Context{Name: "game", Bindings: []input.Binding{
		input.Bind("jump", input.KeyW, input.PadA),
		input.Bind("jump", input.KeyUp).For(1),
	}})
	if err == nil {
		_, err = keys.Assign(input.Assign{Pad: 2, Player: 1})
	}
	if err != nil {
		log.Fatal(err)
	}
	for _, a := range keys.Update([]input.Event{{Kind: input.Press, Key: input.PadA, Pad: 2}, {Kind: input.Press, Key: input.KeyW}}) {
		fmt.Println("player", a.Player, a.Name)
	}
	// Output:
	// player 1 jump
	// player 0 jump
}
