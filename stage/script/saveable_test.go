package script_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/framerail/framerail/stage/script"
)

// In these, a line that ends in "!" is the one to blame. A script without one can be saved.
var judged = map[string][]string{
	".js": {
		"let n = 0;\nevery(1, () => n++)!",
		"var n;\nfunction f() { n = 1 }!\nevery(1, () => f())",
		"const s = {n: 0};\nfunction bump(o) { o.n += 1 }!\nevery(1, () => bump(s))",
		"const seen = [];\non('x', (e) => seen.push(e))!",
		"const m = new Map();\non('x', (e) => { const box = {m}; box.m.set(e, 1) })!",
		"const rows = [{n: 0}];\non('x', () => rows.forEach(\n(r) => { delete r.n }!\n))",
		"const rows = [{n: 0}];\non('x', () => { for (const {...r} of rows) r.n = 1; const [first] = rows;\nfirst.n = 2!\n})",
		"const rows = [{n: 0}];\non('x', () => {\nrows.find((r) => r.n).n++!\n})",
		"class C { n = 0;\ntick() { this.n++ }!\n}\nconst c = new C(); every(1, c.tick.bind(c))",
		"class C { static made = 0; constructor() {\nC.made++!\n} }\nevery(1, () => new C())",
		"class A { hit() {\nthis.hp--!\n} } class B extends A {} const b = new B(); every(1, () => b.hit())",
		"class L extends Array {} const l = new L();\nevery(1, () => l.push(1))!",
		"const o = {get next() {\nreturn this.n++!\n}}; every(1, () => log(o.next))",
		"const counter = () => { let n = 0; return () =>\n++n!\n}; const c = counter(); every(1, () => log(c()))",
		"on('x', () => { let left = 3; const h = every(1, () =>\n--left || cancel(h)!\n) })",
		"on('x', (e) => { after(1, () => {\ne.n = 1!\n}) })",
		"const c = get('c');\nevery(1, () => Object.assign(c, {x: 1}))!",
		"const re = /a/g;\nevery(1, () => re.test('a'))!",
		"const a = [];\nevery(1, () => Array.prototype.push.call(a, 1))!",
		"every(1, () => {\nglobalThis.n = 1!\n})",
		"function count(n) {\nafter(1, () => count(n + 1))!\n} count(0)",
		"const a = new Uint8Array(4);\nevery(1, () => a.subarray(1)[0]++)!",
		"const a = new Uint8Array(4);\nevery(1, () => new Uint16Array(a.buffer).fill(1))!",
		"const a = new Uint8Array(4);\nevery(1, () => new DataView(a.buffer).setInt8(0, 1))!",
		"const b = new ArrayBuffer(4);\nevery(1, () => new Uint8Array(b)[0]++)!",
		"const waves = [1, 2].values();\nevery(1, () => { const [wave] = waves; log(wave) })!",
		"const waves = [1, 2][Symbol.iterator]();\nevery(1, () => log(new Set(waves).size))!",
		"const words = 'a b'.matchAll(/a/g);\nevery(1, () => log([...words].length))!",
		"const rows = new Map([[1, {}]]); every(1, () => { for (const [, r] of rows.entries())\nr.n = 1!\n})",
		"const re = /a/y;\nevery(1, () => 'aa'.match(re))!",
		"const o = {};\nevery(1, () => { Object.create(o).__proto__.n = 1 })!",
		"const o = {}; every(1, () => { try { throw o } catch (e) {\ne.n = 1!\n} })",
		"const o = {}; every(1, () => Reflect.apply(function() {\nthis.n = 1!\n}, o, []))",
		"log(1);\nasync function f() {}!",
		"let sum = 0; const t = {}; for (const k of ['a', 'b']) { t[k] = ++sum; connect(k, () => t[k] + sum) }",
		"function button(name) { const made = []; made.push(name); connect(name, () => log(made)) } button('A'); button('B')",
		"function tick() { put('n', get('n') + 1); after(random(), tick) } tick()",
		"const ping = () => after(1, pong), pong = () => { after(1, ping); after(2, () => log(1)) }; ping()",
		"connect('Win(who)', (who) => { const h = every(1, () => log(who)); after(5, () => cancel(h)) })",
		"const RULES = {speed: 2, names: ['a']}; watch('update', (dt) => { const s = get('s'); s.speed = RULES.speed; s.at.x += dt; s.list.push(1); put('s', s) })",
		"const ROWS = [{n: 1}]; on('x', () => { let sum = 0; ROWS.forEach((r) => { sum += r.n }); const c = [...ROWS]; c.sort(); ROWS.slice().pop(); for (const r of ROWS.map((r) => ({n: r.n}))) r.n++ })",
		"class V { constructor(x) { this.x = x } add(o) { return new V(this.x + o.x) } } const UP = new V(1); every(1, () => { const v = new V(2).add(UP); v.x++ })",
		"const m = new Map([[1, 2]]), KEYS = Object.keys({a: 1}), ALL = [...m.values()], T = new Float32Array(2); every(1, () => { for (const k of m.keys()) log(k, ...KEYS, ...ALL); new Float32Array(T)[0]++ })",
		"const re = /a/g; function check() { throw new Error('x') } try { check() } catch {} every(1, () => { try { log([...'a'.matchAll(re)]); check() } catch (e) { e.message += 'y' } })",
		"const re = /a/, names = new Set(['a']); on('x', (e) => re.test(e) && names.has(e) && new Map().set(1, Math.max(...[1, 2])))",
	},
	".lua": {
		"local n = 0\nevery(1, function() n = n + 1 end)!",
		"function f()\ncount = 1!\nend every(1, f)",
		"local t, insert = {}, table.insert\non('x', function(e) insert(t, e) end)!",
		"local rows = {{}} on('x', function() for _, r in ipairs(rows) do\nr.n = 1!\nend end)",
		"local C = {} C.__index = C function C:hit()\nself.hp = 1!\nend local c = setmetatable({}, C) every(1, function() c:hit() end)",
		"local memo = setmetatable({}, {__index = function(t, k)\nrawset(t, k, 1)!\nend}) every(1, function() return memo.x end)",
		"local t = {} local function set(...) local a, b = ...\nb.x = 1!\nend every(1, function() pcall(set, 1, t) end)",
		"local word = ('a b'):gmatch('%a')\nevery(1, function() log(word()) end)!",
		"local t = {2, 1}\nevery(1, function() table.sort(t) end)!",
		"local function again()\nafter(1, function() again() end)!\nend again()",
		"local seen = {} function string.note(s)\nseen[s] = true!\nend every(1, function() ('x'):note() end)",
		"for _, name in ipairs({'a'}) do _G[name] = {} end\nevery(1, function() a.x = 1 end)!",
		"local t = {}\nevery(1, function() setmetatable({}, {__newindex = t}).n = 1 end)!",
		"local t = {} every(1, function() local _, e = pcall(function() error(t) end)\ne.n = 1!\nend)",
		"local n = 0 every(1, function() local n = n n = n + 1 for w in ('a'):gmatch('.') do n = w end end)",
		"local M = {} function M.tick() put('n', 1) after(1, M.tick) end M.tick()",
		"local V = {} V.__index = V function V.new(x) local v = setmetatable({}, V) v.x = x return v end V.__add = function(a, b) return V.new(a.x + b.x) end " +
			"local UP = V.new(1) every(1, function() local v = V.new(2) + UP v.x = 0 end)",
		"local NAMES = {'b', 'a'} on('x', function() local t = {} for i, n in ipairs(NAMES) do table.insert(t, n:upper()) end table.sort(t, function(a, b) return a < b end) put('t', t) end)",
	},
	".star": {
		"s = {'n': 0}\ndef f():\n s['n'] += 1!\nevery(1, f)",
		"seen = []\non('x', lambda e: seen.append(e))!",
		"seen = []\non('x', seen.append)!",
		"seen = []\ndef f():\n l = seen\n l += [1]!\nevery(1, f)",
		"def f(e, seen = []):\n seen.append(e)!\non('x', f)",
		"rows = [{}]\ndef f():\n for i, r in enumerate(rows):\n  r['n'] = i!\nevery(1, f)",
		"d = {'l': []}\ndef add(to = None):\n to.append(1)!\nevery(1, lambda: add(to = d.get('l')))",
		"RULES = {'hp': 3, 'names': ['a']}\nSPEED = math.sqrt(2)\ndef f(dt):\n hp, v = RULES['hp'], SPEED\n v += dt\n hp += 1\n l = list(RULES['names'])\n l.append(1)\n s = get('s')\n s['l'] += l\n put('s', s)\nwatch('update', f)",
		"t = {}\nfor k in ['a', 'b']:\n t[k] = [x for x in range(3)]\ndef tick():\n after(1, tick)\n [log(t[k]) for k in sorted(t)]\ntick()",
	},
}

func TestAScriptIsJudgedByItsSource(t *testing.T) {
	for extension, sources := range judged {
		for _, source := range sources {
			want, lines := 0, strings.Split(source, "\n")
			for i := range lines {
				if line, marked := strings.CutSuffix(lines[i], "!"); marked {
					want, lines[i] = i+1, line
				}
			}
			r := newRig(t, extension, script.Config{})
			e := r.start("a", lines...)
			got, _ := errors.AsType[*script.Error](r.host.CanSave())
			if !r.host.Running(e) || (got == nil) != (want == 0) || got != nil && (got.Line != want || got.File != "a"+extension) {
				t.Errorf("%s\nwas judged %v (failures: %q)", source, got, r.failures)
			}
			if r.Entities().Remove(e); r.host.CanSave() != nil {
				t.Errorf("%s\nstill counts once it has gone", source)
			}
		}
	}
}
