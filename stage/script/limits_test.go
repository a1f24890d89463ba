package script_test

import (
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/framerail/framerail/stage/component"
	"github.com/framerail/framerail/stage/script"
)

// mistakes would each take all the time or memory that there is. Those that watch "update" do so over many frames.
var mistakes = map[string][]string{
	".lua": {
		`local s = "x" while true do s = s .. s end`,
		`local s = "" while true do s = s .. "x" end`,
		`local s = "x" while true do pcall(function() s = s .. s end) end`,
		`local s = "x" while true do s = s:gsub(".", "%0%0") end`,
		`local s = "x" while true do s = ("%s%s"):format(s, s) end`,
		`local s = "x" while true do s = table.concat({s, s, s}) end`,
		`local s = ("x"):rep(2e9)`,
		`local t = {} while true do t[#t + 1] = {} end`,
		`local t = {} while true do t[#t + 1] = ("x"):rep(1e5) end`,
		`local t = {} while true do table.insert(t, 1, 0) end`,
		`local t = {1} while true do table.insert(t, 1) table.sort(t) end`,
		`local function f(...) return f(1, ...) end f()`,
		`("a"):rep(40):find(("a*"):rep(40) .. "b")`,
		`local t = setmetatable({}, {__index = function(t, k) return t[k] end}) log(t.x)`,
		`local t = setmetatable({}, {__tostring = tostring}) log(tostring(t))`,
		`local function f(s) return (s:gsub(".", f)) end f("x")`,
		`local s, t = ("x"):rep(1e5), {} for i = 1, 9e4 do t[i] = s end log(t)`,
		`local t = {} for i = 1, 1e4 do t[i] = i end while true do put("k", t) end`,
		`local t = {} for i = 1, 1e4 do t[i] = i end put("k", t) while true do get("k") end`,
		`local t = {} watch("update", function() for i = 1, 1e4 do t[#t + 1] = i end end)`,
		`local t watch("update", function() for i = 1, 1e3 do t = {t} end end)`,
		`local f watch("update", function() for i = 1, 1e3 do local g = f f = function() return g end end end)`,
		`watch("update", function() for i = 1, 500 do put("k" .. random(), {1, 2, 3}) end end)`,
	},
	".js": {
		`let s = "x"; for (;;) s += s`,
		`let s = "é"; for (;;) s = s + s`,
		`let s = ""; for (;;) s += 1234567`,
		`let s = ""; for (;;) { s += 1234; s.charCodeAt(9) }`,
		`const s = "x".repeat(9e5), a = []; for (;;) { a.push(s + a.length); a.at(-1).charCodeAt(9) }`,
		`/^(\w+\s?)+$/.test("a sentence that is long enough to take for ever and ever and ever!")`,
		`("a".repeat(99) + "b").replace(new RegExp("(a*)*$", "g"), "")`,
		`"a".repeat(99).split(/(a|aa)+b/i)`,
		`for (;;) /^a*$/.test("a".repeat(1e5) + "b")`,
		"const o = {s: 'x'}; for (;;) try { o.s = `${o.s}${o.s}` } catch {}",
		`let s = "x"; for (;;) s = s.concat(s, s)`,
		`let s = "x"; for (;;) s = s.replaceAll("x", "xx")`,
		`let s = "xx"; for (;;) s = s.replace(/x/g, s)`,
		`let s = "x"; for (;;) s = [s, s].join()`,
		`let s = '"'; for (;;) s = JSON.stringify(s)`,
		`"x".repeat(2e9)`, `"x".padEnd(2e9)`, `"x".repeat(3e7).split("")`,
		`let a = [1]; for (;;) a = a.concat(a)`,
		`let a = [1]; for (;;) a = [...a, ...a]`,
		`const a = [1]; for (;;) a.push(...a)`,
		`const a = []; for (;;) a.push({x: [1], y: [2], z: {}})`,
		`const a = []; for (;;) a.unshift(1)`,
		`const a = []; for (;;) { a.push(random()); a.sort() }`,
		`new Array(2e9).fill(0)`, `Array.from({length: 2e9})`, `[...Array(2e9).keys()]`, `Array(2e9).join("x")`, `new Float64Array(1e9)`,
		`Array.from({length: 1e5}, () => new Array(1e5).fill(0))`,
		`const a = []; a[4e9] = 1; a.indexOf(2)`,
		`const a = []; a[4e9] = 1; String(a)`,
		`let a = [1]; for (let i = 0; i < 50; i++) a = [a, a]; JSON.stringify(a)`,
		`let a = [1]; for (let i = 0; i < 50; i++) a = [a, a]; JSON.stringify(a, ["x"])`,
		`let a = [1]; for (let i = 0; i < 50; i++) a = [a, a]; String(a)`,
		`let a = []; for (let i = 0; i < 1e4; i++) a = [a]; String(a)`,
		`let a = []; for (let i = 0; i < 1e4; i++) a = {a}; JSON.stringify(a)`,
		`JSON.parse("[".repeat(1e6))`,
		`JSON.stringify({toJSON() { return JSON.stringify(this) }})`,
		`function* g() { yield* g() } g().next()`, `function* g() { yield 1; yield* g() } for (const x of g());`,
		`class A { constructor() { new A() } } new A()`,
		`const o = {valueOf() { return this + 1 }}; +o`,
		`const p = new Proxy({}, {get: (t, k, self) => self[k]}); p.x`,
		`let f = log; for (;;) f = f.bind(null, 1)`,
		`let o = {}; for (;;) (o = Object.create(o)).x`,
		`new RegExp("(".repeat(1e6) + ")".repeat(1e6)).test("x")`,
		`const o = {get x() { return this.x }}; o.x`,
		`let o = {}; for (let i = 0;; i++) o = {...o, [i + "k"]: i}`,
		`let x = 3n; for (;;) x *= x`, `3n ** 9999999999n`,
		`const f = () => Promise.resolve().then(f); f()`, `const f = async () => { await 0; await f() }; f()`,
		`const a = []; watch("update", () => { for (let i = 0; i < 1e4; i++) a.push(i) })`,
		`const m = new Map(); watch("update", () => { for (let i = 0; i < 2e3; i++) m.set(m.size, i) })`,
		`{ let list; watch("update", () => { for (let i = 0; i < 500; i++) list = {list} }) }`,
	},
	".star": {
		"s = 'x'\nwhile True: s = s + s",
		"s = ''\nwhile True: s += 'x'",
		"s = 'x'\nwhile True: s = '%s%s' % (s, s)",
		"s = 'x'\nwhile True: s = '{}{}'.format(s, s)",
		"s = 'x'\nwhile True: s = ''.join([s, s])",
		"s = 'xx'\nwhile True: s = s.replace('x', s)",
		"s = '\"'\nwhile True: s = repr(s)",
		"d = {'s': 'x'}\nwhile True: d['s'] *= 2",
		"'x' * 1000000000", "[0] * 1000000000", "list(range(2000000000))", "max(range(2000000000))", "[].extend(range(2000000000))", "log(*range(2000000000))",
		"l = [1]\nwhile True: l += l",
		"l = [1]\nwhile True: l.extend(l)",
		"t = ()\nwhile True: t += (1,)",
		"l = []\nwhile True: l.append({})",
		"l = []\nwhile len(l) not in l: l.append(len(l))",
		"l = []\nwhile True: l = sorted(l + [1])",
		"[[0] * 100000 for _ in range(100000)]",
		"x = 3\nwhile True: x = x * x", "x = 1\nwhile True: x <<= 500",
		"l = [1]\nfor _ in range(50): l = [l, l]\nstr(l)",
		"l = []\nfor _ in range(100000): l = [l]\nstr(l)",
		"a, b = [], []\na.append(a)\nb.append(b)\nwhile True: [a] in [b] or 0",
		"d = {i: i for i in range(10000)}\ne = dict(d)\nwhile d == e: pass",
		"def f(x): return sorted([1], key = f)\nf(1)",
		"l = []\nwatch('update', lambda: l.extend(range(10000)))",
		"d = {}\nwatch('update', lambda: [d.setdefault(len(d), 1) for _ in range(2000)])",
	},
}

// provoke runs a script until it fails.
func provoke(t testing.TB, extension, source string, config script.Config) *rig {
	r := newRig(t, extension, config)
	r.start("a", source)
	for frame := 0; len(r.failures) == 0 && frame < 2000; frame++ {
		r.host.Update(frameTime, nil)
	}
	if len(r.failures) == 0 || !strings.HasPrefix(r.failures[0], "a"+extension+":") || strings.Contains(r.failures[0], "panic") {
		t.Fatalf("%s\nfailed with %q", source, r.failures)
	}
	return r
}

var small = script.Config{Steps: 200_000, Memory: 2 << 20}

func TestGrowthIsStoppedAtTheSamePlace(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		const source = `⟨const l = [] | l = {} | l = []⟩
watch("update", «: put("n", ⟨l.push({x: "x".repeat(random() * 9999)}) | table.insert(l, {("x"):rep(random() * 9999)}) or #l | l.append({"x": "x" * int(random() * 9999)}) or len(l)⟩)»)`
		first, second := provoke(t, r.extension, source, small), provoke(t, r.extension, source, small)
		if a, b := first.host.Get(1, "n").Int, second.host.Get(1, "n").Int; a != b || a < 200 || a > 600 {
			t.Errorf("it was stopped after %d strings of 5 KB, and then after %d", a, b)
		}
	})
}

func TestMistakesEndAtALimit(t *testing.T) {
	limit := regexp.MustCompile(`ran too long|too much memory|200 deep|too deeply|is the limit|more than|recursion depth`)
	for extension, sources := range mistakes {
		for _, source := range sources {
			if failure := provoke(t, extension, source, small).failures[0]; !limit.MatchString(failure) {
				t.Errorf("%s\nfailed with %q", source, failure)
			}
		}
	}
}

// BenchmarkMistakes reports the longest frame and the most memory that each takes, with the default limits.
func BenchmarkMistakes(b *testing.B) {
	for _, language := range languages {
		for i, source := range mistakes[language.Extension()] {
			b.Run(fmt.Sprint(language.Extension()[1:], "/", i), func(b *testing.B) {
				var longest time.Duration
				for b.Loop() {
					r := newRig(b, language.Extension(), script.Config{})
					must(r.Spawn("a", r.write("a", source)))
					for frame := 0; len(r.failures) == 0 && frame < 2000; frame++ {
						start := time.Now()
						r.host.Update(frameTime, nil)
						longest = max(longest, time.Since(start))
					}
					b.ReportMetric(float64(len(r.failures)), "errors")
				}
				var stats runtime.MemStats
				runtime.ReadMemStats(&stats)
				b.ReportMetric(float64(longest.Milliseconds()), "frame-ms")
				b.ReportMetric(float64(stats.Sys>>20), "process-MB")
			})
		}
	}
}

func TestSparseAndChurningCollectionsStaySmall(t *testing.T) {
	each(t, func(t *testing.T, _ *rig) {
		r := newRig(t, "."+t.Name()[strings.LastIndex(t.Name(), "/")+1:], script.Config{Memory: 1 << 20})
		r.start("a", `⟨const t = [], live = {}; let n = 0 | local t, live, n = {}, {}, 0 | t, live, n = {}, {}, [0]⟩`, `t[50000000] = 1`,
			"⟨function churn() { for (let i = 0; i < 500; i++) { delete live['k' + n]; live['k' + ++n] = ('x' + n).repeat(9) } }"+
				" | function churn() for i = 1, 500 do live['k' .. n] = nil n = n + 1 live['k' .. n] = ('x' .. n):rep(9) end end"+
				" | def churn():\n for i in range(500):\n  live.pop('k%d' % n[0], 0)\n  n[0] += 1\n  live['k%d' % n[0]] = ('x%d' % n[0]) * 9⟩",
			`watch("update", churn)`, `after(2, «: log(t[50000000])»)`)
		r.run(110)
		r.wantLogs("1")
	})
}

func TestManyScriptsShareOneLimit(t *testing.T) {
	r := newRig(t, ".lua", script.Config{Memory: 2 << 20})
	modest := r.start("modest", `local n = 0 watch("update", function() n = n + 1 end)`)
	r.write("leak", `local t = {} watch("update", function() t[#t + 1] = ("x"):rep(10000) end)`)
	for range 20 {
		must(r.Spawn("", component.Script{File: "leak.lua"}))
	}
	r.run(40) // each takes a fifth of the limit
	if len(r.failures) < 10 || !strings.Contains(r.failures[0], "too much memory") || !r.host.Running(modest) {
		t.Errorf("failures are %q", r.failures)
	}
}

func TestLargeHonestWorkFitsTheDefaults(t *testing.T) {
	wantOutputs(t, ".js", map[string]string{
		`let s = ""; for (let i = 0; i < 20000; i++) s += "line " + i + "\n"; log(s.split("\n").length)`:                             "20001",
		`const g = Array.from({length: 300}, () => Array(300).fill(0)); log(JSON.parse(JSON.stringify(g)).flatMap((r) => r).length)`: "90000",
		`const a = []; for (let i = 0; i < 10000; i++) a.push({i}); let n = 0; while (a.shift()) n++; log(n)`:                        "10000",
	})
	wantOutputs(t, ".lua", map[string]string{
		`local s = "" for i = 1, 10000 do s = s .. "line " .. i .. "\n" end log(select(2, s:gsub("%a+ %d+", "%0")))`:                                          "10000",
		`local t = {} for i = 1, 10000 do t[i] = {-i} end table.sort(t, function(a, b) return a[1] < b[1] end) while #t > 1 do table.remove(t, 1) end log(t)`: "[[-1]]",
	})
	wantOutputs(t, ".star", map[string]string{
		"s = ''\nfor i in range(10000): s += 'line %d\\n' % i\nlog(len(s.split('\\n')))":                            "10001",
		"l = sorted([{'k': -i} for i in range(20000)], key = lambda d: d['k'])\nwhile len(l) > 1: l.pop(0)\nlog(l)": `[{"k":0}]`,
	})
}

func TestMeteringLeavesResultsAsTheyWere(t *testing.T) {
	wantOutputs(t, ".js", map[string]string{
		`let n = 0, s = "a"; const o = {x: 2}, f = () => (n++, o); f().x **= 3; f()["x"] **= 2; s += n; log(o.x, n, s, (n **= 3), 2 ** -1, 2n ** 70n)`:   "64 2 a2 8 0.5 1180591620717411303424",
		`class A { #x = 3; f() { return this.#x **= 2 } } log(new A().f(), 1 ** Infinity, Math.hypot(3, 4, 12), Math.hypot(), 1 + 2 + "x" + 3)`:          "9 NaN 13 0 3x3",
		`log([...new Set("aba")], [..."ab"], Array.from(new Map([[1, 2]]), (e, i) => e[1] + i), {...[7]}, new Map(null).size, [...[]])`:                  `["a","b"] ["a","b"] [2] {"0":7} 0 []`,
		`log(JSON.stringify({a: [1, {b: 2, c: 3}], d: 4}, ["a", "b"]), JSON.stringify([1], (k, v) => k ? v + 1 : v, 1), JSON.parse('"[\\""'))`:           "{\"a\":[1,{\"b\":2}]} [\n 2\n] [\"",
		`function* g(n) { yield n; return n && n + (yield* g(n - 1)) } const i = g(1); log([...g(2)], i.next().value, i.next().value, i.next().value)`:   "[2,1,0] 1 0 1",
		`const s = "12,".repeat(3000); log(/^(\d+,)*$/.test(s), s.replace(/(\d+,?)+?/g, "x").length, "a,b".split(/(?:\s*,)+/), /(a*)*b/.exec("aab")[0])`: `true 3000 ["a","b"] aab`,
		`const a = [1]; a.push(a); log(String(a), "ab".replace(/./g, (c) => c + c), new Uint8Array([3, 1]).sort().join("+"), Math.max.apply(0, [1]))`:    "1, aabb 1+3 1",
		`try { [1].map(() => { throw 7 }) } catch (e) { log(e) } for (const k in null); log([1, 2].map(function () { return this }, 5))`:                 "7; [5,5]",
	})
	wantOutputs(t, ".star", map[string]string{
		"l = [1]\nm = l\nl += (2,)\nl += range(1)\nt = (1,)\nt += (2,)\nlog(m, t, 2 * 'ab', [0] * 2, 1.5 * 2, 7 % 4, '%s' % [1], l + [5])":         `[1,2,0] [1,2] abab [0,0] 3 3 [1] [1,2,0,5]`,
		"d = {'a': 1}\nd |= {'b': 2}\nd['a'] <<= 2\nf = d.pop\nlog(f('b'), d, {k: k for k in ['x']}, 'a' in d, sorted([2, 1], reverse = True))":    `2 {"a":4} {"x":"x"} true [2,1]`,
		"l = []\nl.append(l)\nput('o', {'count': 2})\nlog(str(l), get('o').count, len(list(zip(range(2000000000), [1]))), set([1, 2]) - set([1]))": `[[...]] 2 1 [2]`,
	})
}
