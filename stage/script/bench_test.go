package script_test

import (
	"testing"

	"github.com/framerail/framerail/stage/component"
	"github.com/framerail/framerail/stage/script"
)

func BenchmarkScripts(b *testing.B) {
	for _, language := range languages {
		r := newRig(b, language.Extension(), script.Config{})
		e := r.start("a", `connect("Echo", «x: x»)`, `connect("Relay", «: exec(self, "Nothing", position().x).handled»)`, `connect("Sum", «: sum()»)`,
			"⟨function sum() { let s = 0; for (let i = 0; i < 1000; i++) s += i; return s } | function sum() local s = 0 for i = 0, 999 do s = s + i end return s end | def sum():\n s = 0\n for i in range(1000): s += i\n return s⟩")
		for _, action := range []string{"Echo", "Relay", "Sum"} {
			b.Run(action+"/"+language.Extension()[1:], func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if must(r.Exec(e, action, "x")).Value() == "" {
						b.Fatal(r.failures)
					}
				}
			})
		}
		b.Run("Start/"+language.Extension()[1:], func(b *testing.B) {
			b.ReportAllocs()
			attached := r.write("b", `connect("Echo", «x: x»)`)
			for b.Loop() {
				e := must(r.Spawn("", attached))
				r.host.Update(0, nil)
				r.Entities().Remove(e)
			}
		})
	}
}

// BenchmarkCheckpoint is of a thousand scripts, each with a handler, a timer and a stored value.
func BenchmarkCheckpoint(b *testing.B) {
	g := newGame(b, ".lua", `connect("Go", log)`, `every(0.5, «: put("x", random())»)`)
	for range 1000 {
		must(g.Spawn("", component.Script{File: "a.lua"}))
	}
	g.play(60)
	c := g.save()
	b.Run("Save", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if err := g.Save(c); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("Restore", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			g.restore(c)
		}
	})
}
