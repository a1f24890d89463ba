package behave_test

import (
	"fmt"
	"log"
	"time"

	"github.com/framerail/framerail/ai/behave"
)

type guard struct {
	memory        behave.Memory
	mode          behave.Mode
	alarmed       bool
	shots, rounds int
}

func ExampleTree() {
	tree := behave.NewTree(func(g *guard) *behave.Memory { return &g.memory },
		behave.Priority(
			behave.While(func(g *guard) bool { return g.alarmed }, behave.Sequence(
				behave.Do(func(g *guard, _ behave.Tick) { g.shots++ }),
				behave.Wait[guard](time.Second),
			)),
			behave.Do(func(g *guard, _ behave.Tick) { g.rounds++ }),
		))
	runner := behave.NewRunner(tree)

	guards := []guard{{alarmed: true}, {}}
	for range 10 {
		runner.Run(nil, guards, time.Second/4) // in a stage: runner.Run(f, guards, f.Delta)
	}
	fmt.Println(guards[0].shots, guards[1].rounds)
	// Output: 2 10
}

func ExampleMachine() {
	machine, err := behave.NewMachine(func(g *guard) *behave.Mode { return &g.mode },
		behave.State[guard]{Name: "patrol", Transitions: []behave.Transition[guard]{
			{To: "search", When: func(g *guard) bool { return g.alarmed }},
		}},
		behave.State[guard]{
			Name:        "search",
			Exit:        func(g *guard, _ behave.Tick) { g.alarmed = false },
			Transitions: []behave.Transition[guard]{{To: "patrol", After: 2 * time.Second}},
		},
	)
	if err != nil {
		log.Fatal(err)
	}
	g := guard{alarmed: true}
	for range 3 {
		machine.Tick(&g, behave.Tick{Delta: time.Second})
		fmt.Println(machine.State(&g))
	}
	// Output:
	// search
	// search
	// patrol
}
