package script_test

import (
	"testing"

	"github.com/dop251/goja"

	"github.com/framerail/framerail/stage/script"
)

// Metering rewrites a script and wraps the library, and neither may change an answer.
func TestJavaScriptGivesThePlainEnginesAnswers(t *testing.T) {
	for _, body := range []string{
		`class A { #x = 1; static #n = 2; static { A.k = A.#n } get x() { return #x in this && this.#x } } class B extends A { constructor() { super(); const k = "y"; super[k] = new.target.name } } return [new B().x, new B().y, A.k]`,
		"const t = (s, ...v) => s.raw.join('|') + v; return [t`a${1}\\n${2}`, String.raw`\\d${3}`, [, 1, , ].length, (1, 2), void 0]",
		`let n = 0; a: for (let i = 0; i < 3; i++) { switch (i) { case 0: continue a; case 1: { n += 5; break } default: break a } n++ } return n`,
		`const o = {a: {b: [1]}}, k = "b"; return [o?.a?.[k]?.[0], o.z?.[k], delete o.a?.[k], delete o.a[k], delete o.q?.r.s, o]`,
		`const a = [], log = []; let i = 5000; const f = (x) => (log.push(x), x); f(a)[f(1)] = f(2); a[i] = i++; a[i] ||= 7; a[i] &&= 8; [a[0], a[i]] = [3, 4]; return [log.length, a[0], a[5000], a[i], a.length]`,
		`let x, r; ({x, ...r} = {x: 1, y: 2}); const [p = 9, ...q] = new Set([undefined, 2]), [...s] = "a😀"; for (const [h, ...t] of [[1, 2]]) x += t[0]; return [x, r, p, q, s]`,
		`function F() {} F.prototype = {v: 1}; const o = {__proto__: null}, p = {}; p.__proto__ = F.prototype; class N extends null {} return [new F().v, Object.getPrototypeOf(o), p.v, {["__proto__"]: 1}, N.name]`,
		`class M extends Map { first() { return [...this][0] } } return [new M([[1, 2]]).first(), new M() instanceof Map, Map.name, new Set("aab").size, new WeakMap([[M, 1]]).get(M), [...Map.groupBy([1, 2], (x) => x % 2)]]`,
		`const b = new ArrayBuffer(8), u = new Uint8Array(b, 2, 4); u.set([1, 2]); return [[...u.subarray(1)], b.slice(2).byteLength, ArrayBuffer.isView(u), [...Int16Array.from(new Set([1]), (x) => -x)], new DataView(b).getUint8(3), [...new Float32Array(u)]]`,
		`try { Map() } catch (e) { try { BigInt(0.5) } catch (f) { try { new RegExp("(") } catch (g) { return [e.name, f.name, g.name, String(BigInt.asUintN(8, -1n))] } } }`,
		`const r = /(?<w>\w)(\d)?/g; return ["a1b".replace(r, "$<w>-$2"), "a1b".replaceAll(r, (m, w) => w), [..."a1b".matchAll(r)].map((m) => m.groups.w), "a.b".split("."), "a.b".search("\\."), "ab".match(), r.lastIndex]`,
		`const r = /a/y, g = /a/g; return [r.exec("ba"), (r.lastIndex = 1, r.exec("ba").index), r.exec("ba"), r.lastIndex, g.test("aa"), g.lastIndex, "aab".replace(/a/gy, "x"), "a,b;c".split(/([,;])/, 4), "".split(/x/), /a/.test(), /1/.test(1)]`,
		`const r = new RegExp("/\n", "im"); return [r.test("/\n"), String(r), new RegExp(r, "g").flags, RegExp(r).source, r.constructor === RegExp, /\u{1F600}/uy.test("😀"), RegExp.escape("a.b"), /\p{L}/uy.test("é")]`,
		`function* g() { try { yield 1; yield 2 } finally { closed++ } } let closed = 0; return [g().take(1).toArray(), g().find((x) => x), g().flatMap((x) => [x, x]).reduce((a, b) => a + b), closed]`,
		`const f = function (a, b) { return [this, a, b] }.bind(1, 2); return [f(3), f.length, f.name, Reflect.apply(Math.max, null, [1, 2]), Reflect.construct(Array, [2]).length, Math.max.apply(null), Reflect.ownKeys({b: 1, 2: 1})]`,
		`const {proxy, revoke} = Proxy.revocable({a: 1}, {}); const child = Object.create(proxy, {b: {value: 2}}), before = [child.a, child.b]; revoke(); return [before, Reflect.setPrototypeOf({}, null)]`,
		`return [[1, [2, [3, [4]]]].flat(2), [[1]].flat(0), [1, , [2]].flat(), [1234.5].toLocaleString(), (1.005).toFixed(2), parseFloat("1.5x"), Number.parseInt("ff", 16), " a ".trimEnd(), Array.from({length: 2}, (_, i) => i)]`,
		`const a = [1, , null, [2, [3]], {toString: () => 4}, undefined], order = []; a.push(a); const o = (x) => ({toString: () => (order.push(x), x), toLocaleString: () => "L" + x}); return [a.join("-"), String(a), [o(1), [o(2)], null, "s"].toLocaleString(), [o(3), [o(4)], o(5)].join(o(6)), order, [].join.call("abc", 0), [].join.call({length: 2, 0: "x"}), new Int8Array([1, 2]).join("+"), String.raw({raw: "xyz"}, 1, 2)]`,
		`const a = [1], k = 40; a[k - 40]++; --a[0]; a[k] ??= 2; a[k] += 3; a[k] **= 2; return [a[k]++, a[k], a[0], "ab".replace(/./g, (c) => ({toString: () => c + c})), [1, 2].flatMap((x) => x > 1 ? [x, [x]] : "ab")]`,
	} {
		expression := "JSON.stringify((() => { " + body + " })())"
		want := must(goja.New().RunString(`"use strict"; ` + expression)).String()
		r := newRig(t, ".js", script.Config{})
		r.start("a", "log("+expression+")")
		r.wantLogs(want)
	}
}
