package script

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/framerail/framerail/eventbus"
	"github.com/framerail/framerail/eventbus/timer"
	"github.com/framerail/framerail/internal/reuse"
	"github.com/framerail/framerail/stage/component"
	"github.com/framerail/framerail/stage/entity"
)

// Config describes a host. It needs Files and Languages.
type Config struct {
	Files     fs.FS // such as os.DirFS("scripts"), or an embed.FS
	Languages []Language

	// Steps is how many instructions, roughly, one callback may take, with all
	// that it sets off. 0 is two million.
	Steps int
	// Poll is how often the files are read again, off the frame's threads. 0 is
	// 250 ms, and a negative one leaves it to [Host.Reload].
	Poll time.Duration

	// OnError and OnLog get scripts' failures and messages. With nil they go to
	// the pipeline's logger or, without one, to slog's default.
	OnError func(error)
	OnLog   func(entity, message string)
}

// Host runs the scripts of a scene, and counts as a part of it: one goroutine at a time may use the two.
type Host struct {
	config    Config
	scene     *component.Scene
	world     *entity.World
	languages map[string]Language // by extension
	loader    *loader

	files    map[string]*file
	wanted   []string // the keys of files, in the order first asked for
	scripts  *entity.Store[*attached]
	starting []entity.ID
	state    *entity.Store[map[string]eventbus.Value]

	now       time.Duration
	timers    *timer.Wheel[*subscription]
	listeners listeners
	routed    []route
	emitted   []eventbus.Named
	keeper    reuse.Keeper[eventbus.Named]
	delivered []eventbus.Named // the last Update's, without a pipeline

	depth     int    // of calls into scripts
	stepsLeft int    // for the outermost call
	running   []*Env // the scripts that it has entered

	log *slog.Logger // the pipeline's, or nil
}

type file struct {
	language Language
	program  Program // the last version that compiled, or nil
}

// attached is an entity's Script component.
type attached struct {
	file *file
	name string
	env  *Env // nil until it has started
}

// NewHost gives a scene the means to attach component.Script.
func NewHost(scene *component.Scene, config Config) (*Host, error) {
	if scene == nil || config.Files == nil || len(config.Languages) == 0 || slices.Contains(config.Languages, nil) {
		return nil, errors.New(`script: a host needs a scene, Config.Files such as os.DirFS("."), and Config.Languages such as js.Language`)
	}
	if config.Steps < 0 {
		return nil, fmt.Errorf("script: Config.Steps is %d (use a positive number, or 0 for the default)", config.Steps)
	}
	config.Steps = cmp.Or(config.Steps, 2_000_000)
	h := &Host{
		config:    config,
		scene:     scene,
		world:     scene.Entities(),
		languages: map[string]Language{},
		loader:    newLoader(config.Files, cmp.Or(config.Poll, 250*time.Millisecond)),
		files:     map[string]*file{},
		timers:    timer.NewWheel[*subscription](10 * time.Millisecond),
		listeners: listeners{byTopic: map[topic][]*subscription{}, stale: map[topic]bool{}},
	}
	if err := scene.SetScriptHost(h); err != nil {
		return nil, err
	}
	for _, language := range config.Languages {
		h.languages[language.Extension()] = language
	}
	h.state = entity.NewStore[map[string]eventbus.Value](h.world)
	h.scripts = entity.NewStore[*attached](h.world)
	h.scripts.OnDelete = func(_ entity.ID, a *attached) { a.env.stop() }
	return h, nil
}

// AttachScript implements component.ScriptHost. The script starts in the host's
// next Tick or Update, so that is when a missing or broken file is reported.
func (h *Host) AttachScript(e entity.ID, name string) error {
	name = path.Clean(filepath.ToSlash(name))
	f := h.files[name]
	if f == nil {
		if !fs.ValidPath(name) {
			return fmt.Errorf("%q is outside the host's Files (give a path within them)", name)
		}
		language := h.languages[strings.ToLower(path.Ext(name))]
		if language == nil {
			return fmt.Errorf("%q does not end in one of %q (add its language to Config.Languages)", name, slices.Sorted(maps.Keys(h.languages)))
		}
		f = &file{language: language}
		h.files[name], h.wanted = f, append(h.wanted, name)
	}
	h.starting = append(h.starting, e)
	return h.scripts.Set(e, &attached{file: f, name: name})
}

// DetachScript implements component.ScriptHost.
func (h *Host) DetachScript(e entity.ID) { h.scripts.Delete(e) }

// Running reports whether an entity's script has started, and has not been stopped.
func (h *Host) Running(e entity.ID) bool {
	a := h.scripts.Get(e)
	return a != nil && (*a).env != nil && !(*a).env.stopped
}

// Reload has the next Tick or Update read every file again. Any goroutine may call it.
func (h *Host) Reload() { h.loader.readAll.Store(true) }

// Close stops watching the files. A pipeline does this itself.
func (h *Host) Close() error { return h.loader.close() }

// Get returns what a script or Set has stored on an entity, or the nil Value. It is read-only.
func (h *Host) Get(e entity.ID, key string) eventbus.Value {
	if values := h.state.Get(e); values != nil {
		return (*values)[key]
	}
	return eventbus.Value{}
}

// Set stores a copy of plain data on an entity, where it outlasts reloads. nil removes it.
func (h *Host) Set(e entity.ID, key string, data any) error {
	value, err := eventbus.ValueOf(data)
	if err != nil {
		return err
	}
	if h.state.Get(e) == nil {
		if err := h.state.Set(e, map[string]eventbus.Value{}); err != nil {
			return err
		}
	}
	if values := *h.state.Get(e); value.Kind == eventbus.KindNil {
		delete(values, key)
	} else {
		values[key] = value
	}
	return nil
}

func (h *Host) time() time.Duration { return max(h.now, h.scene.Time()) }

// load takes new texts of files, and starts the scripts that wait.
func (h *Host) load(sources []source) {
	for _, s := range sources {
		f := h.files[s.File]
		if f == nil { // a journal from other code
			continue
		}
		if s.Error != "" {
			h.fail(&Error{File: s.File, Message: s.Error})
			continue
		}
		program, err := compile(f.language, s)
		if err != nil {
			h.fail(err)
			continue
		}
		f.program = program
		for i, a := range h.scripts.Values() {
			if a.file == f {
				h.starting = append(h.starting, h.scripts.Entities()[i])
			}
		}
	}
	starting := h.starting
	h.starting = nil // a script that starts may cause more to be attached
	slices.Sort(starting)
	for _, e := range slices.Compact(starting) {
		if a := h.scripts.Get(e); a != nil && (*a).file.program != nil {
			h.start(e, *a)
		}
	}
}

func compile(language Language, s source) (program Program, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &Error{File: s.File, Message: fmt.Sprint("the compiler failed: ", cause)}
		}
	}()
	return language.Compile(s.File, s.Text)
}

// start runs a script's top level. If that fails, the version that was running carries on.
func (h *Host) start(e entity.ID, a *attached) {
	old, env := a.env, &Env{host: h, self: e, name: h.world.Name(e), file: a.name, subscriptions: map[int64]*subscription{}}
	if old != nil {
		old.paused = true
		defer func() { old.paused = false }()
	}
	a.env = env // so that removing the entity from its top level stops it
	_, err := env.enter(func(...any) (any, error) { return nil, a.file.program(env) })
	if err != nil {
		env.report(err)
	}
	if current := h.scripts.Get(e); err != nil && current != nil && *current == a {
		env.stop()
		a.env = old
		return
	}
	old.stop()
}
