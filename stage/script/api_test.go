package script_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/framerail/framerail/eventbus"
	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage/component"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
	"github.com/framerail/framerail/stage/input"
	"github.com/framerail/framerail/stage/script"
)

func TestActions(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		must(r.Spawn("crate", component.Place{}))
		door := r.start("door",
			`connect("Echo(a, b)", «a, b: b»)`,
			`connect("crate", "Kick", «: log(caller().entity, caller().params, caller().remote)»)`,
			`put("h", connect("Once", «: cancel(get("h"))»))`,
			`log(exec(self, "echo", 1, 2.5, 3).value, exec(self, "Echo", 1).value, exec(self, "Nothing").handled)`,
			`log(exec(self, "Once").value, exec(self, "Once").handled, exec_on("local|server", "crate", "Kick", 2.0, "x").handled)`,
			`log(exec("crate", "Teleport", "north", 1).errors)`)
		r.wantLogs(`2.5  0; crate ["2","x"] false; true 0 1; ["Place: parameter 1 is \"north\", which is not a finite number such as 2.5"]`)
		r.wantFailure("Teleport(north, 1) on crate")
		if got, want := fmt.Sprint(r.Entities().Actions(door)), "[{Echo [a b] [door"+r.extension+"]}]"; got != want {
			t.Errorf("actions are %s", got)
		}
		r.Entities().Remove(door)
		if must(r.Exec(must(r.Entities().Find("crate")), "Kick")).Handled != 0 {
			t.Error("a handler outlived its script")
		}
	})
}

func TestAScriptKnowsTheOriginatorAndCanRefuse(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		door := r.start("door",
			`connect("Open", «: caller().remote ⟨&& | and | and⟩ refuse()»)`,
			`connect("Who", «: caller().peer»)`,
			`connect("Relay", «: log(exec(self, "Who").value, "/", exec_on("local", self, "Who").value)»)`)
		must(r.Exec(door, "Open"))
		if _, err := r.Entities().ExecFrom("eve", door, entity.Do("Open")); !errors.Is(err, entity.ErrRefused) {
			t.Errorf("got %v", err)
		}
		must(r.Entities().ExecFrom("eve", door, entity.Do("Relay")))
		r.wantLogs("eve / ")
	})
}

func TestNamedEventsAndState(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.start("ear", `on("score", «e: log(e.who, e.points, e)»)`, `on("Score", «: log("wrong case")»)`)
		mouth := r.start("mouth",
			`put("best", ⟨{who: "ann", points: [1, 2.5]} | {who = "ann", points = {1, 2.5}} | {"who": "ann", "points": [1, 2.5]}⟩)`,
			`put("ear", "deaf", ⟨false | false | False⟩)`,
			`emit("score", get("best"))`,
			`log(get("ear", "deaf"), get("best")["who"], get("unset"), exists("ear"), exists("nose"))`)
		r.wantLogs("false ann  true false")
		r.host.Emit(must(eventbus.NewNamed("score", map[string]any{"who": "go", "points": 3})))
		if events := r.host.Update(frameTime, nil); len(events) != 2 || r.host.Get(mouth, "best").Map["who"].Text != "ann" {
			t.Errorf("events are %v", events)
		}
		r.wantLogs(`ann [1,2.5] {"points":[1,2.5],"who":"ann"}; go 3 {"points":3,"who":"go"}`)
	})
}

func TestTimersRunOnSimulatedTime(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.start("clock",
			`put("h", every(0.1, «: log("tick", time())»))`,
			`after(0.25, «: log("stop", cancel(get("h")), cancel(get("h")))»)`,
			`after(0, «: after(0, «: log("soon", time())»)»)`)
		r.run(50)
		r.wantLogs("soon 0.06; tick 0.12; tick 0.22; stop true false")
	})
}

func TestEngineEvents(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		moving, gate := ball(0, 0), ball(1.2, 0)
		moving.Velocity, gate.Kind, gate.Shapes = geom.V(5, 0), physics.Static, []physics.Shape{physics.Circle(0.1).AsSensor()}
		must(r.Spawn("gate", gate))
		must(r.Spawn("wall", component.Body{Kind: physics.Static, Position: geom.V(4, 0), Shapes: []physics.Shape{physics.Box(2, 9)}}, component.Tags{"hard"}))
		must(r.Spawn("ball", moving, component.Speaker{Bus: 3}, r.write("ball",
			`watch("enter", «e: log("enter", e.other, velocity())»)`,
			`watch("exit", «e: log("exit", e.other)»)`,
			`watch("collision", «c: log("collision", c.other, c.normal.x, has_tag(c.other, "hard"))»)`,
			`watch("wall", "collision", «c: log("wall's", c.other, c.normal.x)»)`,
			`watch("hit", «h: play("bell", h.speed / 5)»)`,
			`watch("key", «k: log(k.key, k.down)»)`,
			`put("h", watch("update", «dt: log(dt, cancel(get("h")))»))`,
			`log(position(), raycast(-2, 0, 8, 0), raycast(0, 0, -9, 0))`)))
		r.run(50)
		r.host.Update(frameTime, []input.Event{{Kind: input.Press, Key: input.KeyW}})
		r.wantLogs(`{"angle":0,"x":0,"y":0} {"entity":"wall","fraction":0.5,"normal":{"x":-1,"y":0},"x":3,"y":0} ; 0.02 true; ` +
			`enter gate {"x":5,"y":0}; exit gate; wall's ball -1; collision wall 1 true; W true`)
		if sounds := r.TakeSounds(); len(sounds) != 1 || sounds[0].Sound != 7 || sounds[0].Bus != 3 {
			t.Errorf("played %+v", sounds)
		}
	})
}

func TestRandomNumbersAreTheSimulations(t *testing.T) {
	random := component.NewScene(component.Config{}).Rand()
	want := fmt.Sprint(random.Float64(), random.Float64())
	each(t, func(_ *testing.T, r *rig) {
		r.start("dice", `log(random(), ⟨Math.random | math.random | random⟩())`, `log(⟨Date.now() | time() * 1000 | time() * 1000⟩)`)
		r.wantLogs(want + "; 20")
	})
}

func TestAnErrorGivesFileAndLine(t *testing.T) {
	for source, want := range map[string]string{
		`log(1 +* 2)`: "",
		`⟨null.x | local x = nil; x.y() | None.x⟩`:            "",
		`⟨throw "boom" | error("boom") | fail("boom")⟩`:       "boom",
		`⟨throw new Error("x") | error({}) | undefined_name⟩`: "",
		`exec("nobody", "Hide")`:                              `"nobody": no such entity`,
		`exec(self, "Move(up)")`:                              "further arguments",
		`after("soon", log)`:                                  `after(seconds, callback): argument 1 is the text "soon", but must be a finite number`,
		`every(0, log)`:                                       "from 0.001 to",
		`watch("colision", log)`:                              `did you mean "collision"`,
		`play("bel")`:                                         `did you mean "bell"`,
		`refuse()`:                                            "no action is being handled",
		`time(1)`:                                             "too many",
		`put("f", log)`:                                       "not plain data",
		`⟨let t = []; t.push(t); | t = {}; t[1] = t; | t = []; t.append(t);⟩ log(t)`: "contain itself",
	} {
		each(t, func(t *testing.T, r *rig) {
			if e := r.start("bad", `connect("Go", log)`, "", source, ""); r.host.Running(e) || len(r.Entities().Actions(e)) > 0 {
				t.Errorf("%s left it running", source)
			}
			r.wantFailure("bad@:3: ", want)
		})
	}
}

func TestAFailingCallbackLeavesTheRestRunning(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		e := r.start("shaky", `connect("Go", «: play()»)`, `connect("Go", «: "fine"»)`, `watch("update", «: play(1)»)`)
		r.run(5)
		r.wantFailure("shaky@:3: ", "in the script of shaky") // once, not in each frame
		if result, err := r.Exec(e, "Go"); result.Value() != "fine" || !strings.Contains(fmt.Sprint(err), "shaky"+r.extension+":1: ") {
			t.Errorf("got %+v, %v", result, err)
		}
	})
}

func TestRunawaysAreStopped(t *testing.T) {
	for source, want := range map[string]string{
		`⟨function f() { for (;;); } | function f() while true do end end | def f(): [0 for i in range(2000000000) if False]⟩`:                                                                                               "ran too long",
		`⟨function f() { do { try { while (1) {} } catch {} finally { continue } } while (1) } | function f() while true do pcall(function() while true do end end) end end | def f(): [time() for i in range(2000000000)]⟩`: "ran too long",
		`⟨const f = (n = 0) => n < 99 && f(n + 1) + f(n + 1) | function f() return f() end | def f(n = 0): return n < 99 and [f(n + 1), f(n + 1)]⟩`:                                                                          "ran too long",
		`⟨function f() { f() } | function f() f() f() end | def f(): f()⟩`:                                                                                                                                                   "more than 200 deep",
	} {
		each(t, func(t *testing.T, r *rig) {
			caller := r.start("caller", `connect("Call", «: exec("spinner", "Spin").handled»)`, `connect("Ping", «: "pong"»)`)
			spinner := r.start("spinner", source, `connect("Spin", f)`)
			_, _ = r.Exec(caller, "Call") // the caller may run out of steps too
			r.wantFailure("spinner@:1: ", want)
			if r.host.Running(spinner) != (want != "ran too long") || must(r.Exec(caller, "Ping")).Value() != "pong" {
				t.Errorf("after %s, the wrong script was stopped", source)
			}
		})
	}
}

func TestScriptsThatTriggerEachOtherAreStopped(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		e := r.start("echo", `connect("Go", «: exec(self, "Go").handled»)`)
		if _, err := r.Exec(e, "Go"); !strings.Contains(fmt.Sprint(err), "echo.Go -> echo.Go") || !r.host.Running(e) {
			t.Errorf("got %v", err)
		}
	})
}

func TestAScriptMayRemoveItsOwnEntity(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		must(r.Spawn("a", component.Place{}, r.write("a", `exec(self, "Remove")`, `every(0.01, «: log("ghost")»)`)))
		must(r.Spawn("b", component.Place{}, r.write("b", `every(0.001, «: log(exec(self, "Remove").handled, position().x)»)`)))
		r.run(5)
		if r.wantLogs("1 0"); r.Entities().Len() != 0 { // the callback runs to its end, and no other follows
			t.Error("not removed")
		}
	})
}

func TestAManagerForgetsEntitiesThatAreGone(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		manager := r.start("manager", `connect("Adopt", «e: connect(e, "Die", log) + watch(e, "hit", log)»)`, `connect("Cancel", «: cancel(3) ⟨|| | or | or⟩ cancel(4)»)`)
		for range 20 {
			e := must(r.Spawn(""))
			must(r.Exec(manager, "Adopt", e.String()))
			r.Entities().Remove(e)
		}
		if must(r.Exec(manager, "Cancel")).Value() != "false" {
			t.Error("it still holds the first entity's callbacks")
		}
	})
}

func TestNothingReachesOutside(t *testing.T) {
	for extension, sources := range map[string][]string{
		".js": {`require("fs")`, `process.pid`, `fetch("")`, `eval("1")`, `Function("1")`, `(() => 1).constructor("1")`, `(function* () {}).constructor("1")`,
			`(async () => 1).constructor("1")`, `(async function* () {}).constructor("1")`, `do globalThis["step counter"] = 1; while (0)`, `(async () => null.x)()`},
		".lua":  {`io.open("x")`, `os.time()`, `require("os")`, `dofile("x")`, `loadfile("x")`, `loadstring("")`, `getfenv(print)`, `debug.traceback()`, `package.path = ""`, `coroutine.wrap(print)`},
		".star": {`load("x.star", "y")`, `open("x")`},
	} {
		for _, source := range sources {
			r := newRig(t, extension, script.Config{})
			r.start("out", source)
			r.wantFailure("out@:1: ")
		}
	}
}

func TestLuaShowsNoAddressAndNoMapOrder(t *testing.T) {
	source := `local s = "" for _, t in ipairs({_G, string, math, table, getmetatable("")}) do for k in pairs(t) do s = s .. k end end
log(s, tostring({}), ("%s"):format(print), tostring(setmetatable({}, {__tostring = function() return "mine" end})), math.random(6), math.random(5, 5))`
	first, second := newRig(t, ".lua", script.Config{}), newRig(t, ".lua", script.Config{})
	first.start("a", source)
	second.start("a", source)
	if first.wantLogs(second.logs[0]); !strings.Contains(second.logs[0], " table function mine ") {
		t.Error(second.logs)
	}
}

func TestCountingStepsLeavesJavaScriptAsItWas(t *testing.T) {
	r := newRig(t, ".js", script.Config{})
	r.start("a", `//# sourceMappingURL=missing.map
const fs = [];
outer: for (let i = 0; i < 3; i++) for (const j of [0, 1]) { if (j) continue outer; fs.push(() => i); }
class A { x = () => ({y: 1}); static { for (var k in {a: 1}) log(k); } }
class B extends A { constructor() { super(); } *g() { yield hoisted(); function hoisted() { "use strict"; return 2; } } }
console.log(fs.map(f => f()), new B().x().y, [...new B().g()], log instanceof Function, String(x => x));
(async () => { await 0; log("later"); })();`)
	r.wantLogs("a; [0,1,2] 1 [2] true x => x; later")
}
