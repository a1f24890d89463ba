package script_test

import (
	"errors"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/framerail/framerail/audio"
	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage/component"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
	"github.com/framerail/framerail/stage/script"
	"github.com/framerail/framerail/stage/script/js"
	"github.com/framerail/framerail/stage/script/lua"
	"github.com/framerail/framerail/stage/script/starlark"
)

const frameTime = 20 * time.Millisecond

var languages = []script.Language{js.Language, lua.Language, starlark.Language}

// dialects turn the suite's one spelling into each language's. «a, b: x» is a
// function that returns x, and ⟨x | y | z⟩ gives each language its own text.
var dialects = map[string]struct {
	index  int
	lambda string
}{".js": {0, "(($1) => $2)"}, ".lua": {1, "(function($1) return $2 end)"}, ".star": {2, "(lambda $1: $2)"}}

var (
	lambda = regexp.MustCompile(`«([^«»:]*): ([^«»]*)»`)
	choice = regexp.MustCompile(`⟨[^⟩]*⟩`)
)

func translate(extension, source string) string {
	d := dialects[extension]
	source = choice.ReplaceAllStringFunc(source, func(all string) string {
		return strings.Split(strings.Trim(all, "⟨⟩"), " | ")[d.index]
	})
	for lambda.MatchString(source) {
		source = lambda.ReplaceAllString(source, d.lambda)
	}
	return source
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// rig is a scene with a host, in one language.
type rig struct {
	*component.Scene
	t         testing.TB
	host      *script.Host
	files     fstest.MapFS
	extension string
	logs      []string
	failures  []string
}

func newRig(t testing.TB, extension string, config script.Config) *rig {
	r := &rig{t: t, files: fstest.MapFS{}, extension: extension}
	r.Scene = component.NewScene(component.Config{Physics: must(physics.NewWorld(physics.Config{})), Sounds: map[string]audio.Sound{"bell": 7}})
	if config.Files == nil {
		config.Files, config.Poll = r.files, -1
	}
	config.Languages = languages
	config.OnLog = func(_, message string) { r.logs = append(r.logs, message) }
	config.OnError = func(err error) { r.failures = append(r.failures, err.Error()) }
	r.host = must(script.NewHost(r.Scene, config))
	t.Cleanup(func() { r.host.Close() })
	return r
}

// each runs a test in every language. It fails on any error that the test has not taken.
func each(t *testing.T, test func(*testing.T, *rig)) {
	for _, language := range languages {
		t.Run(language.Extension()[1:], func(t *testing.T) {
			r := newRig(t, language.Extension(), script.Config{Steps: 100_000})
			test(t, r)
			if len(r.failures) > 0 {
				t.Errorf("failures: %q", r.failures)
			}
		})
	}
}

func (r *rig) write(name string, lines ...string) component.Script {
	r.files[name+r.extension] = &fstest.MapFile{Data: []byte(translate(r.extension, strings.Join(lines, "\n")))}
	r.host.Reload()
	return component.Script{File: name + r.extension}
}

// start spawns an entity with a script of the same name, and runs a frame.
func (r *rig) start(name string, lines ...string) entity.ID {
	e := must(r.Spawn(name, r.write(name, lines...)))
	r.run(1)
	return e
}

func (r *rig) run(frames int) {
	for range frames {
		r.host.Update(frameTime, nil)
		if err := errors.Join(r.Update(nil, frameTime), r.Physics().Step(nil, float32(frameTime.Seconds()))); err != nil {
			r.t.Fatal(err)
		}
	}
}

func (r *rig) wantLogs(want string) {
	r.t.Helper()
	if got := strings.Join(r.logs, "; "); got != want {
		r.t.Errorf("logged %q; want %q (failures: %q)", got, want, r.failures)
	}
	r.logs = nil
}

// wantFailure takes the one failure so far. In parts, @ stands for the extension.
func (r *rig) wantFailure(parts ...string) {
	r.t.Helper()
	for _, part := range parts {
		if part = strings.ReplaceAll(part, "@", r.extension); len(r.failures) != 1 || !strings.Contains(r.failures[0], part) {
			r.t.Errorf("failures are %q; want one with %q", r.failures, part)
		}
	}
	r.failures = nil
}

func ball(x, y float32) component.Body {
	return component.Body{Position: geom.V(x, y), Shapes: []physics.Shape{physics.Circle(0.5)}}
}
