package journal_test

import (
	"bytes"
	"fmt"
	"log"
	"reflect"

	"github.com/framerail/framerail/eventbus/journal"
)

func Example() {
	type Shot struct{ Target string }
	shots, err := journal.NewChannel(journal.RoleInbox, "shots", "Shot", reflect.TypeFor[Shot]())
	if err != nil {
		log.Fatal(err)
	}
	var file bytes.Buffer
	w, err := journal.NewWriter(&file, journal.Header{Rate: 60, Channels: []journal.Channel{shots}})
	if err != nil {
		log.Fatal(err)
	}
	w.BeginFrame(0)
	journal.Append(w, 0, []Shot{{"crate"}, {"barrel"}})
	fmt.Println(w.EndInputs(), w.EndFrame(), w.Close(journal.Ending{}))

	r, err := journal.NewReader(&file)
	if err != nil {
		log.Fatal(err)
	}
	frame, err := r.Next()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(journal.Decode[Shot](r, nil, frame.Inputs[0]))
	// Output:
	// <nil> <nil> <nil>
	// [{crate} {barrel}] <nil>
}
