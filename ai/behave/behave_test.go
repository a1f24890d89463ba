package behave_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/framerail/framerail/ai/behave"
	"github.com/framerail/framerail/internal/alloctest"
	"github.com/framerail/framerail/stage"
)

type bot struct {
	memory behave.Memory
	mode   behave.Mode
	turn   int
	log    string
}

type node = behave.Node[bot]

func memory(b *bot) *behave.Memory { return &b.memory }
func mode(b *bot) *behave.Mode     { return &b.mode }
func note(text string) func(*bot, behave.Tick) {
	return func(b *bot, _ behave.Tick) { b.log += text }
}
func say(text string) node { return behave.Do(note(text)) }

// on is true on the turns that the pattern marks with y.
func on(pattern string) func(*bot) bool { return func(b *bot) bool { return pattern[b.turn] == 'y' } }

func TestTrees(t *testing.T) {
	const second = time.Second
	wait := behave.Wait[bot]
	slow := behave.Sequence(say("a"), wait(2*second), say("b"))
	fail := behave.Not(say("x"))
	// Each turn lasts a second, and logs what ran and then the initial of the root's status.
	for name, c := range map[string]struct {
		root node
		want string
	}{
		"sequence resumes":      {slow, "aR R bS aR"},
		"sequence stops":        {behave.Sequence(say("a"), fail, say("b")), "axF axF"},
		"selector resumes":      {behave.Selector(fail, slow, say("c")), "xaR R bS xaR"},
		"selector runs out":     {behave.Selector(fail, fail), "xxF"},
		"priority interrupts":   {behave.Priority(behave.Sequence(behave.Condition(on("nynnn")), say("!")), slow), "aR !S aR R bS"},
		"while interrupts":      {behave.While(on("yynyy"), slow), "aR R F aR R"},
		"all waits for each":    {behave.All(say("c"), slow, wait(second)), "caR R bS caR"},
		"all fails at once":     {behave.All(slow, behave.While(on("yny"), wait(time.Hour))), "aR F aR"},
		"a node in two places":  {behave.Sequence(slow, slow), "aR R baR R bS"},
		"optional":              {behave.Optional(fail), "xS"},
		"repeat":                {behave.Repeat(2, say("a")), "aR aS aR aS"},
		"repeat never":          {behave.Repeat(0, fail), "S"},
		"repeat until failure":  {behave.Repeat(-1, behave.Condition(on("yyyn"))), "R R R F"},
		"retry":                 {behave.Retry(3, behave.Condition(on("nnnny"))), "R R F R S"},
		"timeout":               {behave.Timeout(2*second, slow), "aR R F aR"},
		"in time":               {behave.Timeout(3*second, slow), "aR R bS aR R bS"},
		"cooldown":              {behave.Cooldown(3*second, say("a")), "aS F F aS"},
		"cooldown outlasts all": {behave.While(on("ynyy"), behave.Cooldown(3*second, say("a"))), "aS F F aS"},
		"action":                {behave.Action(func(*bot, behave.Tick) behave.Status { return behave.Running }), "R R"},
	} {
		tree := behave.NewTree(memory, c.root)
		var b bot
		for range 2 {
			for b.turn, b.log = 0, ""; b.turn < len(strings.Fields(c.want)); b.turn++ {
				status := tree.Step(&b, behave.Tick{Delta: second})
				b.log += status.String()[:1] + " "
			}
			if got := strings.TrimSpace(b.log); got != c.want {
				t.Errorf("%s: got %q, want %q", name, got, c.want)
			}
			b.memory.Reset()
		}
	}
}

func TestMachine(t *testing.T) {
	m, err := behave.NewMachine(mode,
		behave.State[bot]{Name: "idle", Enter: note("("), Tick: note("i"), Exit: note(")"), Transitions: []behave.Transition[bot]{
			{To: "run", When: on("nynnnnnn")}, {To: "idle", After: 2 * time.Second},
		}},
		behave.State[bot]{Name: "run", Tick: note("r"), Transitions: []behave.Transition[bot]{{To: "idle", After: 2 * time.Second}}},
	)
	if err != nil {
		t.Fatal(err)
	}
	var b bot
	for ; b.turn < 7; b.turn++ {
		m.Tick(&b, behave.Tick{Delta: time.Second})
		b.log += " "
	}
	if want := "(i )r r (i i )(i i "; b.log != want || m.State(&b) != "idle" || b.mode.Elapsed() != time.Second {
		t.Errorf("got %q, ending in %s after %v; want %q", b.log, m.State(&b), b.mode.Elapsed(), want)
	}
}

func TestMachineListsEveryMistake(t *testing.T) {
	_, err := behave.NewMachine(mode, behave.State[bot]{Name: "a"}, behave.State[bot]{Name: "a", Transitions: []behave.Transition[bot]{{To: "b"}}})
	if err == nil || !strings.Contains(err.Error(), `two states are named "a"`) || !strings.Contains(err.Error(), `leads to "b"`) {
		t.Errorf("got %v", err)
	}
	if _, err := behave.NewMachine(mode); err == nil {
		t.Error("a machine without states was accepted")
	}
}

// goroutines runs each chunk on a goroutine of its own.
type goroutines struct{}

func (goroutines) For(n, grain int, body func(stage.Chunk)) {
	var wg sync.WaitGroup
	stage.For(nil, n, grain, func(c stage.Chunk) { wg.Go(func() { body(c) }) })
	wg.Wait()
}

func TestRunnerGivesEachAgentItsOwnProgress(t *testing.T) {
	count := behave.Do(func(b *bot, t behave.Tick) { b.turn += t.Index })
	runner := behave.NewRunner(behave.NewTree(memory, behave.Sequence(behave.Wait[bot](time.Second), count)))
	bots := make([]bot, 1000)
	runner.Run(goroutines{}, bots[:600], time.Second)
	runner.Run(goroutines{}, bots, time.Second)
	for i, b := range bots {
		if i < 600 && b.turn != i || i >= 600 && b.turn != 0 {
			t.Fatalf("bot %d counted %d", i, b.turn)
		}
	}
	if n := alloctest.PerRun(5, func() { runner.Run(nil, bots, time.Second) }); n != 0 {
		t.Errorf("%v allocations a frame", n)
	}
}
