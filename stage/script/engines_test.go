package script_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	_ "time/tzdata"

	"github.com/framerail/framerail/stage/component"
	"github.com/framerail/framerail/stage/script"
)

func wantOutputs(t *testing.T, extension string, logs map[string]string) {
	t.Helper()
	for source, want := range logs {
		r := newRig(t, extension, script.Config{})
		r.start("a", source)
		if got := strings.Join(r.logs, "; "); got != want {
			t.Errorf("%s\nlogged %q; want %q (failures: %q)", source, got, want, r.failures)
		}
	}
}

func TestLuaAssignsToSeveralTargetsAtOnce(t *testing.T) {
	wantOutputs(t, ".lua", map[string]string{
		`local a, b = 1, 2; a, b = b, a; log(a, b)`:                                            "2 1",
		`local function f(a, b) for _ = 1, 9 do a, b = b, a + b end return a end log(f(0, 1))`: "34",
		`local i, t = 1, {}; i, t[i] = i + 1, 20; t[i], i = 30, 9; log(i, t)`:                  "9 [20,30]",
		`local a, b, c = 1, 2, 3; if a then a, b, c = unpack({c, a}) end log(a, b, c == nil)`:  "3 1 true",
		`local a, b = 1, 2; a, b = b, a, log("extra"); log(a, b)`:                              "extra; 2 1",
		`local function f(...) local t = {} t.x, t.y = ... return t end log(f(1, 2))`:          `{"x":1,"y":2}`,
	})
}

func TestLuaVariablesSurviveACaughtError(t *testing.T) {
	wantOutputs(t, ".lua", map[string]string{
		`local n = 0; local function inc() n = n + 1 end; pcall(error, "x"); inc(); log(n)`:                                     "1",
		`local n = 0; connect("X", function() n = n + 1; error("e") end); exec(self, "X"); exec(self, "X"); log(n)`:             "2",
		`local g; log(xpcall(function() local v = 7; g = function() return v end; error({}) end, type)); local a = 1; log(g())`: "false table; 7",
		`log(pcall(math.max, 1, 2)); log(pcall(function() error("x") end)); log(xpcall(error, function() error({1}) end))`:      "true 2; false a.lua:1: x; false [1]",
		`log(pcall(function() local t; return t[{}] end))`:                                                                      "false a.lua:1: attempt to index local 't' (a nil value)",
		`local function f() return pcall(f) end; log((f()))`:                                                                    "true",
		"#!/usr/bin/lua\nlog(1 / 0 == math.huge)":                                                                               "true",
	})
}

func TestLuasLibraryReadsAsInLua(t *testing.T) {
	wantOutputs(t, ".lua", map[string]string{
		`log(tonumber("1e2"), tonumber("1e", 16), tonumber("0x1e"), tonumber("e") == nil)`: "100 30 30 true",
		`log(pcall(error, "x")); log(pcall(assert, false, "y"))`:                           "false x; false y",
	})
}

func TestJavaScriptsLocalTimeIsUTC(t *testing.T) {
	const zone = "Asia/Kathmandu"
	if os.Getenv("TZ") != zone { // a process has one zone
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "TZ="+zone, "GORACE=atexit_sleep_ms=0")
		if output, err := child.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, output)
		}
		return
	}
	const ten = "1577959200000" // 10:00 UTC on 2 January 2020
	wantOutputs(t, ".js", map[string]string{
		`const d = new Date(); log(d.getHours(), d.getMinutes(), d.getTimezoneOffset(), d.getYear(), d instanceof Date, d.constructor === Date)`: "0 0 0 70 true true",
		`log(Date(), new Date(NaN), new Date(` + ten + `).toLocaleString())`:                                                                     "Thu Jan 01 1970 00:00:00 GMT+0000 (UTC) Invalid Date 01/02/2020, 10:00:00",
		`const d = new Date(0); d.setFullYear(2020, 0, 2); log(d.setHours(10))`:                                                                  ten,
		`log(+new Date(2020, 0, 2, 10))`:                                               ten,
		`log(+new Date(new Date("2020-01-02T10:00")))`:                                 ten,
		`log(Date.parse("2020-01-02T11:00:00.000+01:00"))`:                             ten,
		`log(Date.parse("2020-01-02") + 36e6)`:                                         ten,
		`log(+new Date(["Jan 2 2020 10:00"]))`:                                         ten,
		`log(Date.parse("Thu, 02 Jan 2020 02:00:00 PST"))`:                             ten,
		`class Later extends Date {}; log(Date.parse(String(new Later(` + ten + `))))`: ten,
	})
}

func TestJavaScriptsOddValuesFailWithALine(t *testing.T) {
	for source, want := range map[string]string{
		`const a = []; a.push(a, a); a.flat(Infinity)`:     "200 deep",
		`const a = []; a.push(a); a.toLocaleString(); f()`: "",
		`const e = new Error(); e.message = e; String(e)`:  "200 deep",
		`return {get x() { throw new Error("boo") }}`:      "boo",
		`return {get x() { for (;;); }}`:                   "ran too long",
		`throw Object.create(null)`:                        "cannot be shown",
	} {
		r := newRig(t, ".js", script.Config{Steps: 10_000})
		_, err := r.Exec(r.start("a", "", `connect("Go", () => {`+source+`})`), "Go")
		if got := fmt.Sprint(err); !strings.Contains(got, "a.js:2: ") || !strings.Contains(got, want) {
			t.Errorf("%s gave %s", source, got)
		}
	}
	wantOutputs(t, ".js", map[string]string{`const a = [1, , [2, [3]]]; log(a.flat(), a.flat(Infinity), Object.keys(Array.prototype))`: "[1,2,[3]] [1,2,3] []"})
}

func TestKeysComeInOneOrder(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		e, data := must(r.Spawn("a", r.write("a",
			`⟨for (const k in get("d")) log(k) | for k in pairs(get("d")) do log(k) end | [log(k) for k in get("d")]⟩`))), map[string]any{}
		keys := strings.Split("abcdefghijklmnopqrstuvwxyz", "")
		for _, key := range keys {
			data[key] = 1
		}
		if err := r.host.Set(e, "d", data); err != nil {
			t.Fatal(err)
		}
		r.run(1)
		r.wantLogs(strings.Join(keys, "; "))
	})
}

func TestValuesReadTheSameAsText(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		r.start("a", `log(1234567.5, 0.00001, ⟨["<b>"] | {"<b>"} | ["<b>"]⟩, has_tag("", "wall"))`)
		r.wantLogs(`1234567.5 0.00001 ["<b>"] false`)
	})
}

func TestErrorsThatAlternateAreEachReportedOnce(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.start("a", `watch("update", «: play(1)»)`, `watch("update", «: play(2)»)`)
		if r.run(5); len(r.failures) != 2 {
			t.Errorf("failures are %q", r.failures)
		}
		r.failures = nil
	})
}

func TestCallbacksThatBreedAreStopped(t *testing.T) {
	if testing.Short() {
		t.Skip("it makes a quarter of a million callbacks")
	}
	r := newRig(t, ".lua", script.Config{})
	e := r.start("a", `local function f() for _ = 1, 600 do after(0, f) end end f()`)
	r.run(3)
	if r.wantFailure("a@:1: ", "callbacks waiting"); r.host.Running(e) {
		t.Error("it still runs")
	}
}

func TestADeletedFileLeavesItsScriptRunning(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		e := must(r.Spawn("a", component.Place{}, r.write("a", `connect("Go", «: log("here")»)`)))
		r.run(1)
		clear(r.files)
		r.host.Reload()
		r.run(1)
		r.wantFailure("a@: ", "does not exist")
		must(r.Exec(e, "Go"))
		r.wantLogs("here")
	})
}

func TestGlobalsThatAScriptDoesNotNameAreThereAllTheSame(t *testing.T) {
	wantOutputs(t, ".js", map[string]string{
		`globalThis["l" + "og"](1)`: "1",
		`this["l" + "og"](1)`:       "1",
		`\u006cog(1)`:               "1",
		`console.warn(1)`:           "1",
		`print([() => 0, async () => 0, {*g() {}}.g].map((f) => typeof f["con" + "structor"]).join())`: "undefined,undefined,undefined",
	})
	wantOutputs(t, ".lua", map[string]string{`_G["l" .. "og"](("a"):upper())`: "A", `function string.twice(s) return s .. s end log(("a"):twice())`: "aa"})
}

func TestAScriptCannotChangeAnothersLibraries(t *testing.T) {
	r := newRig(t, ".lua", script.Config{})
	r.start("a", `math.floor = nil`, `getmetatable("").__index.upper = nil`)
	r.start("b", `log(math.floor(1.5), ("a"):upper())`)
	r.wantLogs("1 A")
}

func TestTooManyEventsOrTooLargeAValueIsRefused(t *testing.T) {
	r := newRig(t, ".lua", script.Config{Steps: 10_000_000})
	r.start("a", `for i = 1, 65537 do emit("e") end`)
	r.wantFailure("65536 events")
	r.start("b", `local t = {} for i = 1, 100000 do t[i] = 0 end put("k", t)`)
	r.wantFailure("100000 items")
}
