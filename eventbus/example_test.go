package eventbus_test

import (
	"encoding/binary"
	"fmt"
	"log"

	"github.com/framerail/framerail/eventbus"
)

func ExampleMPSC() {
	queue := eventbus.NewMPSC[string](2)
	for _, word := range []string{"one", "two", "three"} {
		if err := queue.Push(word); err != nil { // from any goroutine
			fmt.Println(word, "does not fit")
		}
	}

	batch := make([]string, queue.Cap())
	n := queue.PopBatch(batch) // from one goroutine
	fmt.Println(batch[:n])
	// Output:
	// three does not fit
	// [one two]
}

func ExampleStream() {
	const chat, score eventbus.RecordType = 1, 2

	var sent eventbus.Stream
	sent.Append(chat, []byte("hello"))
	binary.LittleEndian.PutUint32(sent.Reserve(score, 4), 250)

	var received eventbus.Stream
	if err := received.AppendEncoded(sent.Bytes()); err != nil {
		log.Fatal(err)
	}
	for recordType, payload := range received.All() {
		if recordType == score && len(payload) == 4 { // other types are skipped
			fmt.Println(binary.LittleEndian.Uint32(payload))
		}
	}
	// Output: 250
}

func ExampleDispatcher() {
	type Quit struct{ Reason string }

	var dispatcher eventbus.Dispatcher
	remove := eventbus.Handle(&dispatcher, func(q Quit) { fmt.Println("quitting:", q.Reason) })
	defer remove()

	if !eventbus.Dispatch(&dispatcher, Quit{"window closed"}) {
		fmt.Println("nobody listens")
	}
	// Output: quitting: window closed
}

func ExampleNamed() {
	var dispatcher eventbus.Dispatcher
	eventbus.HandleNamed(&dispatcher, "spawn", func(event eventbus.Named) {
		fmt.Println(eventbus.Get[int](event, "count"))
		fmt.Println(eventbus.Get[int](event, "kind"))
	})

	event, err := eventbus.NewNamed("spawn", map[string]any{"kind": "orc", "count": 3})
	if err != nil {
		log.Fatal(err)
	}
	eventbus.Dispatch(&dispatcher, event)
	// Output:
	// 3 <nil>
	// 0 eventbus: event "spawn": payload.kind is the text "orc", which does not fit int
}
