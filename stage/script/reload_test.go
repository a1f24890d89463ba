package script_test

import (
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"go.uber.org/atomic"
	"go.uber.org/goleak"
	"golang.org/x/text/encoding/unicode"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage/component"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/script"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestReloadingKeepsStateAndSurvivesMistakes(t *testing.T) {
	each(t, func(_ *testing.T, r *rig) {
		e := r.start("a", `put("n", 1)`, `connect("Go", «: log("one")»)`, `every(1, «: log("old timer")»)`)
		for _, broken := range []string{`log(`, `connect("Go", «: log("broken")»); play()`} {
			r.write("a", broken)
			r.run(2)
			r.wantFailure("a@:1: ")
			must(r.Exec(e, "Go"))
			r.wantLogs("one")
		}
		r.write("a", `connect("Go", «: log("two", get("n"))»)`, `exec(self, "Go")`)
		r.run(60)
		must(r.Exec(e, "Go"))
		r.wantLogs("two 1; two 1")
	})
}

func TestAMissingFileStartsWhenItAppears(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		must(r.Spawn("", component.Script{File: "./late" + r.extension}))
		r.run(2)
		r.wantFailure("late@: ", "does not exist")
		r.write("late", strings.Repeat(" ", script.MaxFileSize+1))
		r.run(1)
		r.wantFailure("the limit")
		r.write("late", `log(self)`)
		r.run(1)
		r.wantLogs("#1")
		for _, name := range []string{"../a.js", "/a.js", "a.txt", ""} {
			if _, err := r.Spawn("", component.Script{File: name}); err == nil {
				t.Errorf("%q was attached", name)
			}
		}
	})
}

func TestAFileSavedOnWindowsReadsTheSame(t *testing.T) {
	text := "log(\"é\")\r\n\r\nplay()\r\n"
	for _, saved := range []string{"\ufeff" + text, must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))} {
		each(t, func(_ *testing.T, r *rig) {
			r.files["a"+r.extension] = &fstest.MapFile{Data: []byte(saved)}
			must(r.Spawn("", component.Script{File: "a" + r.extension}))
			r.run(1)
			r.wantLogs("é")
			r.wantFailure("a@:3: ")
		})
	}
}

func TestAHostClosesStraightAfterItsFirstFrame(t *testing.T) {
	for range 300 {
		r := newRig(t, ".lua", script.Config{Files: fstest.MapFS{"a.lua": {Data: []byte("log(1)")}}})
		must(r.Spawn("", component.Script{File: "a.lua"}))
		r.host.Update(frameTime, nil)
		if err := r.host.Close(); err != nil {
			t.Fatal(err)
		}
		r.wantLogs("1")
	}
}

//go:embed lua/testdata/show.lua
var embedded embed.FS

// counting counts how often files are opened.
type counting struct {
	fs.FS
	opened *atomic.Int32
}

func (c counting) Open(name string) (fs.File, error) {
	c.opened.Inc()
	return c.FS.Open(name)
}

func TestOnlyFilesThatCanChangeArePolled(t *testing.T) {
	for want, files := range map[int32]fs.FS{1: must(fs.Sub(embedded, "lua/testdata")), 5: os.DirFS("lua/testdata")} {
		synctest.Test(t, func(t *testing.T) {
			var opened atomic.Int32
			r := newRig(t, ".lua", script.Config{Files: counting{files, &opened}})
			e := must(r.Spawn("", component.Script{File: "show.lua"}))
			r.run(1)
			time.Sleep(1100 * time.Millisecond)
			if r.run(1); opened.Load() != want || !r.host.Running(e) {
				t.Errorf("%T was read %d times, not %d (failures: %q)", files, opened.Load(), want, r.failures)
			}
		})
	}
}

type damage struct {
	To     entity.ID
	Amount int
}

func TestARunWithAReloadReplaysAfterTheFileIsGone(t *testing.T) {
	for _, language := range languages {
		t.Run(language.Extension()[1:], func(t *testing.T) {
			t.Parallel() // the checker sleeps
			folder, name := t.TempDir(), "a"+language.Extension()
			save := func(lines ...string) {
				draft := filepath.Join(folder, "draft") // so that however slow the write, no half of it is read
				err := os.WriteFile(draft, []byte(translate(language.Extension(), strings.Join(lines, "\n"))), 0o600)
				if err := errors.Join(err, os.Rename(draft, filepath.Join(folder, name))); err != nil {
					t.Fatal(err)
				}
			}
			var (
				r    *rig
				hurt *pipeline.Inbox[damage]
			)
			build := func() (*pipeline.Pipeline, error) {
				r = newRig(t, language.Extension(), script.Config{Files: os.DirFS(folder), Poll: time.Millisecond, Steps: 10_000})
				p := pipeline.New(pipeline.Config{Seed: 5})
				hurt = pipeline.NewInbox[damage](p, "damage")
				script.Route(r.host, "damage", func(d damage) entity.ID { return d.To })
				r.host.AddTo(p)
				p.Add("scene", r.Scene)
				_, err := r.Spawn("a", component.Script{File: name})
				return p, err
			}
			save(`watch("update", «: put("x", random())»)`, `watch("damage", «d: emit("ouch", d.Amount)»)`, `on("ouch", log)`)
			journal, p := filepath.Join(t.TempDir(), "run"), must(build())
			p.Record(journal, pipeline.RecordOptions{})
			stepUntil := func(done func() bool) {
				for ; !done(); time.Sleep(time.Millisecond) {
					if err := p.Step(); err != nil {
						t.Fatal(err, r.logs, r.failures)
					}
				}
			}
			must(hurt.PostAll([]damage{{To: 1, Amount: 3}, {To: 2, Amount: 4}}))
			stepUntil(func() bool { return len(r.logs)+len(r.failures) > 0 })
			save(`log("new")`, `⟨for (;;) | while true do | while True:⟩ put("x", random()) ⟨ | end | ⟩`) // stopped at the same step in every run
			stepUntil(func() bool { return len(r.failures) > 0 })
			if err := p.Close(); err != nil {
				t.Fatal(err)
			}
			r.wantLogs("3; new")
			r.wantFailure("ran too long")

			if err := os.RemoveAll(folder); err != nil {
				t.Fatal(err)
			}
			hash, err := pipeline.Check(t.Context(), build, pipeline.CheckOptions{Journal: journal, Threads: []int{1, 2}, Repeats: 1})
			if r.wantLogs("3; new"); err != nil || hash != p.RunHash() {
				t.Errorf("%s replayed as %x, not %x: %v", name, hash, p.RunHash(), err)
			}
		})
	}
}
