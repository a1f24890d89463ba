package component

import (
	"errors"
	"testing"
	"time"

	"github.com/framerail/framerail/stage/entity"
)

func doorLogic() Logic {
	return Logic{
		States: []State{{Name: "locked", OnExit: Fire("log", "Note(unlocked)")}, {Name: "shut", OnEnter: Fire("log", "Note(shut)")}, {Name: "open", OnEnter: Fire("log", "Note(open)")}},
		Transitions: []Transition{
			{From: "locked", On: "Unlock(gold)", To: "shut", Fire: append(Fire(Self, "Open"), Fire("log", "Note(click)")...)},
			{From: "shut", On: "Open", To: "open"},
			{From: "open", After: time.Second, To: "shut"},
			{From: AnyState, On: "Lock", To: "locked"},
		},
	}
}

func TestActionsAndTimeDriveLogic(t *testing.T) {
	r := newRig(t, Config{})
	door := r.spawn("door", doorLogic())
	r.do(door, "Open", "Unlock", "Unlock(iron)")
	r.wantNotes("")
	r.do(door, "unlock(GOLD, extra)")
	r.wantNotes("unlocked, click, shut, open") // Open waited for the first transition to finish
	r.run(49)
	r.wantNotes("")
	r.run(1)
	r.wantNotes("shut")
	if got := r.do(door, "Lock", "GetState"); got != "locked" {
		t.Error(got)
	}
	r.do(door, "SetState(OPEN)", "Reset")
	r.wantNotes("unlocked, open")
	if got := r.StateOf(door); got != "locked" {
		t.Error(got)
	}
}

func TestEditingLogic(t *testing.T) {
	r := newRig(t, Config{})
	door := r.spawn("door", doorLogic())
	r.do(door, "RemoveState(open)", "RemoveTransition(locked, Unlock(gold))", "AddState(broken)",
		"AddTransition(*, Kick, broken, log, Note(crash, $self))", "AddTransition(broken, 2s, shut)", "Kick")
	r.wantNotes("unlocked, crash door")
	want := "* -> locked on Lock\n* -> broken on Kick, fires log.Note(crash, $self)\nbroken -> shut on 2s"
	if got := r.do(door, "GetTransitions"); got != want || must(r.Exec(door, "Open")).Handled != 0 {
		t.Error(got)
	}
	for action, want := range map[string]string{
		"RemoveState(broken)":             "use SetState first",
		"AddState(SHUT)":                  "taken",
		"AddTransition(*, kick, shut)":    "never be taken",
		"AddTransition(shut, A, shut, x)": "a target and an action",
		"RemoveTransition(shut, Kick)":    "no transition",
		"SetState(gone)":                  "no state",
	} {
		_, err := r.world.Exec(entity.Local, door, entity.MustParse(action))
		wantError(t, err, want)
	}
}

func TestLogicThatNeverRestsIsStopped(t *testing.T) {
	r := newRig(t, Config{})
	e := r.spawn("bell", Logic{States: []State{{Name: "a"}, {Name: "b"}}, Transitions: []Transition{
		{From: "a", On: "Flip", To: "b", Fire: Fire(Self, "Flip", "Flip")},
		{From: "b", On: "Flip", To: "a", Fire: Fire(Self, "Flip")},
	}})
	_, err := r.Exec(e, "Flip")
	if _, isLoop := errors.AsType[*entity.LoopError](err); !isLoop {
		t.Errorf("got %v", err)
	}
	wantError(t, err, "bell in state b -> bell in state a -> bell in state b")
}
