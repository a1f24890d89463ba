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

// The engine makes room for every hole before a small index: here 64 KB an array.
func TestHolesInArraysCountTowardsTheLimit(t *testing.T) {
	for _, grow := range []string{`a[id] = 1`, `a[4000] = 1`, `a[id]++`, `a[id] += 1`, `a = Array(id); a.push(1)`, `a.length = id; a.fill(1, -1)`} {
		body := `{ let a = [], id = 4000; ` + grow + `; l.push(a); put("n", l.length) }`
		for _, repeat := range []string{`for (;;) ` + body, `watch("update", () => ` + body + `)`} {
			r := provoke(t, ".js", `const l = []; `+repeat, small)
			if n := r.host.Get(1, "n").Int; n < 10 || n > 64 || !strings.Contains(r.failures[0], "too much memory") {
				t.Errorf("%s\nmade %d arrays, and failed with %q", repeat, n, r.failures)
			}
		}
	}
}

// With steps to spare, only the count of memory can stop these. Each would take 80 MB or more.
func TestCopiesInsideTheLibraryCountTowardsTheLimit(t *testing.T) {
	for _, copying := range []string{
		`a.flatMap(() => a)`, `s.replace(/x/g, () => s)`, `s.replaceAll("x", () => o)`, `a.fill(o).join()`, `a.fill([s]).join()`,
		`a.fill(o).toLocaleString()`, `String.raw({raw: a}, ...a.map(() => s))`, `String.raw({raw: a.fill(o)})`,
		`a.forEach((_, i) => a[i] = f.toReversed())`, `a.forEach((_, i) => a[i] = f.with(0, 1))`,
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		r := provoke(t, ".js", `const a = Array(4000).fill(0), s = "x".repeat(2000) + "y".repeat(4e4), o = {toString: () => s}, f = new Float64Array(4000); `+copying,
			script.Config{Steps: 1e9, Memory: small.Memory})
		runtime.ReadMemStats(&after)
		if took := (after.TotalAlloc - before.TotalAlloc) >> 20; took > 40 || !strings.Contains(r.failures[0], "too much memory") {
			t.Errorf("%s took %d MB, and failed with %q", copying, took, r.failures)
		}
	}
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
		`let s = ""; for (let i = 0; i < 20000; i++) s += "line " + i + "\n"; log(s.split("\n").length)`:                                                                                                      "20001",
		`const g = Array.from({length: 300}, () => Array(300).fill(0)); log(JSON.parse(JSON.stringify(g)).flatMap((r) => r).length)`:                                                                          "90000",
		`const a = []; for (let i = 0; i < 20000; i++) a[i * 7919 % 20011 * 1000] = i; for (let i = 0; i < 50000; i++) a[5000 * (i % 9)] = 1; log(a.length > 2e7)`:                                            "true",
		`const o = {}; for (let i = 0; i < 20000; i++) o["k" + i] = i; for (let i = 0; i < 20000; i++) delete o["k" + i]; log(o)`:                                                                             "{}",
		`const s = "some words, and 12 more; ".repeat(4000); log(s.replace(/\s+/g, "").length, s.split(/[,;] /).length, s.match(/(?<=and )\d+/g).length)`:                                                     "80000 8001 4000",
		`const s = "12 + ab ".repeat(2000), rules = [/\d+/y, /\s+/y, /\w+/y, /\+/y]; let n = 0; for (let at = 0; at < s.length; n++) at = rules.find((r) => (r.lastIndex = at, r.exec(s))).lastIndex; log(n)`: "12000",
		`const a = []; for (let i = 0; i < 10000; i++) a.push({i}); let n = 0; while (a.shift()) n++; log(n)`:                                                                                                 "10000",
	})
	wantOutputs(t, ".lua", map[string]string{
		`local s = "" for i = 1, 10000 do s = s .. "line " .. i .. "\n" end log(select(2, s:gsub("%a+ %d+", "%0")))`:                                          "10000",
		`local t = {} for i = 1, 10000 do t[i] = {-i} end table.sort(t, function(a, b) return a[1] < b[1] end) while #t > 1 do table.remove(t, 1) end log(t)`: "[[-1]]",
	})
	wantOutputs(t, ".star", map[string]string{
		"s = ''\nfor i in range(10000): s += 'line %d\\n' % i\nlog(len(s.split('\\n')))":                                           "10001",
		"d = {(x, y): x for x in range(200) for y in range(200)}\nlog(len([k for k in d if d[k] == 0 and k in d]), sorted(d)[-1])": "200 [199,199]",
		"l = sorted([{'k': -i} for i in range(20000)], key = lambda d: d['k'])\nwhile len(l) > 1: l.pop(0)\nlog(l)":                `[{"k":0}]`,
	})
}

func TestOnlyAListsLengthIsChargedFor(t *testing.T) {
	const vector = `class V { get length() { log("read"); return 1e9 } *[Symbol.iterator]() { yield 3; yield 4 } } const v = new V(); `
	wantOutputs(t, ".js", map[string]string{
		vector + `log([...v], Math.max(...v), Array.from(v), new Set(v).size, new Float32Array(v)[1])`:       "[3,4] 4 [3,4] 2 4",
		vector + `log([1].map(() => v).length, [1].flatMap(() => v).length, "".concat(v))`:                   "1 1 [object Object]",
		`const road = {length: 1e6}; log(Reflect.apply(function (k) { return this.length * k }, road, [2]))`: "2000000",
	})
}

func TestAPartOfALargeValueCostsOnlyThatPart(t *testing.T) {
	const often = `const a = Array(65536).fill(1), u = new Uint8Array(1 << 18); let n = 0; for (let i = 0; i < 3000; i++) n += `
	wantOutputs(t, ".js", map[string]string{
		often + `a.slice(i, i + 2).length + a.slice(-1).length + u.slice(i, i + 1).length; log(n)`:                     "12000",
		often + `a.fill(2, i, i + 4)[i] + u.fill(1, i, i + 4)[i]; log(n, a[3002], a[3003])`:                            "9000 2 1",
		often + `[a].find((x) => x)[0] + [a].shift()[0] + [0].reduce(() => a, 0)[0] + [0].map(() => a).length; log(n)`: "12000",
		often + `Reflect.get({a}, "a")[0] + (() => a).apply(null, [])[0]; log(n)`:                                      "6000",
	})
	wantOutputs(t, ".star", map[string]string{
		"s, n, at = 'word ' * 20000, 0, 0\nwhile at < len(s):\n  at = s.find(' ', at) + 1\n  n += s.index('o')\nlog(n)": "20000",
	})
}

func TestMeteringLeavesResultsAsTheyWere(t *testing.T) {
	wantOutputs(t, ".js", map[string]string{
		`let n = 0, s = "a"; const o = {x: 2}, f = () => (n++, o); f().x **= 3; f()["x"] **= 2; s += n; log(o.x, n, s, (n **= 3), 2 ** -1, 2n ** 70n)`:                                                                                                "64 2 a2 8 0.5 1180591620717411303424",
		`class A { #x = 3; f() { return this.#x **= 2 } } log(new A().f(), 1 ** Infinity, Math.hypot(3, 4, 12), Math.hypot(), 1 + 2 + "x" + 3)`:                                                                                                       "9 NaN 13 0 3x3",
		`log([...new Set("aba")], [..."ab"], Array.from(new Map([[1, 2]]), (e, i) => e[1] + i), {...[7]}, new Map(null).size, [...[]])`:                                                                                                               `["a","b"] ["a","b"] [2] {"0":7} 0 []`,
		`log(JSON.stringify({a: [1, {b: 2, c: 3}], d: 4}, ["a", "b"]), JSON.stringify([1], (k, v) => k ? v + 1 : v, 1), JSON.parse('"[\\""'))`:                                                                                                        "{\"a\":[1,{\"b\":2}]} [\n 2\n] [\"",
		`function* g(n) { yield n; return n && n + (yield* g(n - 1)) } const i = g(1); log([...g(2)], i.next().value, i.next().value, i.next().value)`:                                                                                                "[2,1,0] 1 0 1",
		`const s = "12,".repeat(3000); log(/^(\d+,)*$/.test(s), s.replace(/(\d+,?)+?/g, "x").length, "a,b".split(/(?:\s*,)+/), /(a*)*b/.exec("aab")[0])`:                                                                                              `true 3000 ["a","b"] aab`,
		`const a = [1]; a.push(a); log(String(a), "ab".replace(/./g, (c) => c + c), new Uint8Array([3, 1]).sort().join("+"), Math.max.apply(0, [1]))`:                                                                                                 "1, aabb 1+3 1",
		`class G extends Uint8Array {} const g = new G([1, 2]); log(g instanceof Uint8Array, g.map((x) => x * 2).join(), Uint8Array.of(3).constructor === Uint8Array, Uint8Array.name, new Uint16Array(g.buffer)[0], Float32Array.BYTES_PER_ELEMENT)`: "true 2,4 true Uint8Array 513 4",
		`const r = /\d+/y, s = "12 345"; r.lastIndex = 2; log(r.exec(s), r.lastIndex, r.test(s), r.lastIndex, s.split(/ /), RegExp("a") instanceof RegExp, [..."a1".matchAll(/\d/g)][0].index)`:                                                       ` 0 true 2 ["12","345"] true 1`,
		`const o = {a: 1, b: [2, [3]]}, k = "a", n = null; delete o[k]; delete n?.x; const {b: [x, ...y], ...z} = o; let i = 0; o[i++] ??= 5; log(o, x, y.flat(), z, i)`:                                                                              `{"0":5,"b":[2,[3]]} 2 [3] {} 1`,
		`log([1, 2, 3].values().drop(1).map((x) => x * 2).take(1).toArray(), new Proxy({a: 1}, {}).a, BigInt("12") + 1n, new Map([[1, 2]]).get(1), {__proto__: {p: 3}}.p, Object.groupBy("ab", (c) => c).a)`:                                          `[4] 1 13 2 3 ["a"]`,
		`const s = "é".repeat(300) + "x,y"; log(s.slice(-3), s.split(",")[1], s.match(/x(.)/)[1], s.replace("x", "$'").length, String.prototype.split.call(123, "2"))`:                                                                                `x,y y , 304 ["1","3"]`,
		`try { [1].map(() => { throw 7 }) } catch (e) { log(e) } for (const k in null); log([1, 2].map(function () { return this }, 5))`:                                                                                                              "7; [5,5]",
	})
	wantOutputs(t, ".star", map[string]string{
		"l = [1]\nm = l\nl += (2,)\nl += range(1)\nt = (1,)\nt += (2,)\nlog(m, t, 2 * 'ab', [0] * 2, 1.5 * 2, 7 % 4, '%s' % [1], l + [5])":                                                                                    `[1,2,0] [1,2] abab [0,0] 3 3 [1] [1,2,0,5]`,
		"d = {'a': 1}\nd |= {'b': 2}\nd['a'] <<= 2\nf = d.pop\nlog(f('b'), d, {k: k for k in ['x']}, 'a' in d, sorted([2, 1], reverse = True))":                                                                               `2 {"a":4} {"x":"x"} true [2,1]`,
		"d = {(1, 2): 3}\nk = (1, 2)\nd[k] += 1\na, b = [1, [2]], [1, [3]]\nlog(d[k], k in d, k not in [k], a < b, a == b, a != b, b[d[k] - 4], {x % 2: x for x in range(4)}[1], a.index([2]), None == k, 'ab'[1:] in 'abc')": "4 true false true false true 1 3 1 false true",
		"l = []\nl.append(l)\nput('o', {'count': 2})\nlog(str(l), get('o').count, len(list(zip(range(2000000000), [1]))), set([1, 2]) - set([1]))":                                                                            `[[...]] 2 1 [2]`,
	})
}
