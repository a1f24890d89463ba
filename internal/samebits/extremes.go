package main

import (
	"fmt"
	"image"
	"math"
	"testing/fstest"
	"time"

	"github.com/framerail/framerail/ai"
	"github.com/framerail/framerail/ai/steer"
	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage/component"
	"github.com/framerail/framerail/stage/geom"
	"github.com/framerail/framerail/stage/script"
)

// These scenes give each part numbers that no integer can hold. Processors disagree on converting those.

var extremes = []float32{float32(math.NaN()), float32(math.Inf(1)), float32(math.Inf(-1)), 3e38, -3e38, 1e19, -1e19, 5e9, -5e9, 3e9, 1e-40}

// extreme returns an ordinary point, or one with an extreme in it.
func (s scene) extreme() geom.Vec {
	v, x := s.point(1, 30), extremes[s.random.IntN(len(extremes))]
	return []geom.Vec{v, v, {X: x, Y: v.Y}, {X: v.X, Y: x}}[s.random.IntN(4)]
}

// noteText hashes values as they print, which is the same for every NaN.
func (s scene) noteText(values ...any) { must(fmt.Fprintln(s.digest, values...)) }

func extremeAI(s scene) {
	grid := ai.NewGrid(32, 32)
	field, index := ai.NewFlowField(grid, image.Pt(3, 3)), steer.NewIndex(3, 1)
	birds := make([]steer.Agent, 100)
	for i := range birds {
		at := s.extreme()
		birds[i] = steer.Agent{Pos: at, MaxSpeed: 4}
		s.noteText(ai.CellAt(at), field.Direction(at), grid.Slide(s.extreme(), at))
	}
	index.Update(nil, birds)
	for i := range birds {
		s.noteText(*index.Neighbors(i), index.Near(nil, s.extreme(), s.extreme().X))
	}
}

func extremePhysics(s scene) {
	w := s.bowl()
	for i := range 100 {
		_, refused := w.Add(physics.BodyDef{Position: s.extreme(), Velocity: s.extreme(), Spin: s.extreme().X, Shapes: []physics.Shape{s.shape(i)}})
		hit, err := w.CastRay(s.extreme(), s.extreme(), physics.Query{})
		s.noteText(refused, hit, err, w.Step(nil, 1.0/60))
	}
	s.note(w.Hash())
}

func extremePicture(s scene) {
	sprite := must(render.NewSprite(image.NewGray(image.Rect(0, 0, 4, 4)), render.Bilinear))
	var renderer render.Renderer
	for i := range 400 {
		var l render.List
		a, b, c := s.extreme(), s.extreme(), s.extreme()
		color := render.Fade(render.White, 0.5+c.Y)
		paint := []render.Paint{render.Fill(color), render.Stroke(color, c.X)}[i%2]
		switch i % 7 {
		case 0:
			l.Circle(a, b.X, paint)
		case 1:
			l.Box(geom.At(a, c.X), b, paint)
		case 2:
			l.Rect(geom.Rect{Min: a.Neg(), Max: b}, paint)
		case 3:
			l.Polygon([]geom.Vec{a, b, c.Neg()}, paint)
		case 4:
			l.Polyline([]geom.Vec{a, b, {}}, c.X, color)
		case 5:
			l.Sprite(sprite, geom.At(a, 0), b, color)
		case 6:
			l.Text(a, "ab", render.TextStyle{Size: b.X}, color)
		}
		s.note(must(renderer.Draw(nil, &render.Scene{Width: 64, Height: 64, Lists: []*render.List{&l}})).Pix)
	}
}

var extremeSources = fstest.MapFS{
	"a.js": {Data: []byte(`const seen = [];
for (const x of [NaN, Infinity - Infinity, 1 / 0, -1 / 0, 1e30, -1e30, 2 ** 63, 2 ** 64, -(2 ** 63), 5e9, -0])
  for (const f of [
    () => x | 0, () => x >>> 0, () => 1 << x, () => x % 7, () => Math.round(x), () => Math.imul(x, 3), () => "abc".slice(x), () => [1, 2][x],
    () => [1, 2].at(x), () => new Int32Array([x]), () => new Uint8ClampedArray([x]), () => new Date(x).getTime(), () => x.toFixed(2),
    () => new Uint8Array(new Float64Array([x]).buffer), () => new Uint8Array(new Float32Array([x]).buffer), () => parseInt("zzzzzzzzzzzzzzzzq", 36),
    () => new Map([[x, 1]]).get(x), () => String.fromCharCode(x).charCodeAt(0), () => after(x, () => {}),
  ]) try { seen.push(String(f())); } catch (e) { seen.push(String(e)); }
put("seen", seen.join(" "));`)},
	"b.lua": {Data: []byte(`local seen, huge = {}, math.huge
for _, x in ipairs({0 / 0, huge - huge, -(huge - huge), huge, -huge, 1e30, -1e30, 2 ^ 63, -2 ^ 63, 5e9}) do
  for _, f in ipairs({
    function() return x end, function() return x % 7 end, function() return math.floor(x) end, function() return math.ldexp(1, x) end,
    function() return ("%d %x %5.1f %g"):format(x, x, x, x) end, function() return ("abc"):sub(x) end, function() return ({1, 2})[x] end,
    function() return select(x, 1, 2) end, function() return math.random(x) end, function() return after(x, print) end,
  }) do seen[#seen + 1] = tostring(select(2, pcall(f)) or "none") end
end
put("seen", table.concat(seen, " "))`)},
	"c.star": {Data: []byte(`inf = float("inf")
put("seen", str([(x, x % 7, x // 7, math.copysign(1, x), {x: 1}.get(x)) for x in [inf - inf, inf * 0, inf, -inf, 1e30, -1e30]] +
    [(int(x), math.floor(x), "%d" % x) for x in [1e30, -1e30, 9223372036854775808.0, 5e9]]))`)},
}

func extremeScripts(file string) func(scene) {
	return func(s scene) {
		world := component.NewScene(component.Config{})
		host := must(script.NewHost(world, script.Config{Files: extremeSources, Languages: languages, Poll: -1, OnError: check}))
		e := must(world.Spawn("actor"))
		check(host.AttachScript(e, file))
		host.Update(time.Second/60, nil)
		s.noteText(host.Get(e, "seen"))
		check(host.Close())
	}
}
