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
	// Memory is how many bytes the scripts' variables may hold in all, beyond 64 KB
	// for each script. What they store with put may take as much again. 0 is 64 MB.
	Memory int
	// Poll is how often the files are read again, off the frame's threads. 0 is
	// 250 ms, and a negative one leaves it to [Host.Reload]. Embedded and zipped files are read once.
	Poll time.Duration

	// OnError and OnLog get scripts' failures and messages. With nil they go to
	// the pipeline's logger or, without one, to slog's default.
	OnError func(error)
	OnLog   func(entity, message string)
}

// Host runs the scripts of a scene, and counts as a part of it: one goroutine at a time may use the two.
type Host struct {
	hostState

	config    Config
	scene     *component.Scene
	world     *entity.World
	languages map[string]Language // by extension
	loader    *loader
	programs  map[string]*compiled // by file: the one used last

	scripts *entity.Store[string] // each entity's file
	stored  *entity.Store[map[string]eventbus.Value]

	routed    []route
	keeper    reuse.Keeper[eventbus.Named]
	delivered []eventbus.Named // the last Update's, without a pipeline

	budget
	depth   int      // of calls into scripts
	running []*Env   // the scripts that the outermost has entered
	answers []answer // that the calls under way have had

	log *slog.Logger // the pipeline's, or nil
}

// NewHost gives a scene the means to attach component.Script.
func NewHost(scene *component.Scene, config Config) (*Host, error) {
	if scene == nil || config.Files == nil || len(config.Languages) == 0 || slices.Contains(config.Languages, nil) {
		return nil, errors.New(`script: a host needs a scene, Config.Files such as os.DirFS("."), and Config.Languages such as js.Language`)
	}
	if config.Steps < 0 {
		return nil, fmt.Errorf("script: Config.Steps is %d (use a positive number, or 0 for the default)", config.Steps)
	}
	if config.Memory < 0 || config.Memory > 0 && config.Memory < 1<<20 {
		return nil, fmt.Errorf("script: Config.Memory is %d bytes (use 1<<20 or more, or 0 for the default)", config.Memory)
	}
	config.Steps, config.Memory = cmp.Or(config.Steps, 2_000_000), cmp.Or(config.Memory, 64<<20)
	h := &Host{
		config:    config,
		scene:     scene,
		world:     scene.Entities(),
		languages: map[string]Language{},
		loader:    newLoader(config.Files, cmp.Or(config.Poll, 250*time.Millisecond)),
		programs:  map[string]*compiled{},
		hostState: newHostState(),
	}
	if err := scene.SetScriptHost(h); err != nil {
		return nil, err
	}
	if err := h.world.Register(entity.Handler{Name: handlerName, Func: h.handle}); err != nil {
		return nil, err
	}
	for _, language := range config.Languages {
		h.languages[language.Extension()] = language
	}
	h.stored = entity.NewStore[map[string]eventbus.Value](h.world)
	h.stored.OnDelete = func(_ entity.ID, values map[string]eventbus.Value) {
		for key, value := range values {
			h.storedBytes -= entrySize(key, value)
		}
	}
	h.scripts = entity.NewStore[string](h.world)
	h.scripts.OnDelete = func(e entity.ID, _ string) {
		h.stop(h.runs[e])
		delete(h.runs, e)
	}
	return h, nil
}

// AttachScript implements component.ScriptHost. The script starts in the host's
// next Tick or Update, so that is when a missing or broken file is reported.
func (h *Host) AttachScript(e entity.ID, name string) error {
	name = path.Clean(filepath.ToSlash(name))
	if h.file(name) == nil {
		if !fs.ValidPath(name) {
			return fmt.Errorf("%q is outside the host's Files (give a path within them)", name)
		}
		if h.languageOf(name) == nil {
			return fmt.Errorf("%q does not end in one of %q (add its language to Config.Languages)", name, slices.Sorted(maps.Keys(h.languages)))
		}
		h.places[name], h.files = len(h.files), append(h.files, file{name: name})
	}
	h.starting = append(h.starting, e)
	return h.scripts.Set(e, name)
}

func (h *Host) languageOf(name string) Language { return h.languages[strings.ToLower(path.Ext(name))] }

// DetachScript implements component.ScriptHost.
func (h *Host) DetachScript(e entity.ID) { h.scripts.Delete(e) }

// Running reports whether an entity's script has started, and has not been stopped.
func (h *Host) Running(e entity.ID) bool {
	r := h.runs[e]
	return r != nil && !r.stopped
}

// Reload has the next Tick or Update read every file again. Any goroutine may call it.
func (h *Host) Reload() { h.loader.readAll.Store(true) }

// Close stops watching the files. A pipeline does this itself.
func (h *Host) Close() error { return h.loader.close() }

// Get returns what a script or Set has stored on an entity, or the nil Value. It is read-only.
func (h *Host) Get(e entity.ID, key string) eventbus.Value {
	if values := h.stored.Get(e); values != nil {
		return (*values)[key]
	}
	return eventbus.Value{}
}

// Set stores a copy of plain data on an entity, where it outlasts reloads. nil removes it.
func (h *Host) Set(e entity.ID, key string, data any) error { return h.set(e, key, data, false) }

func (h *Host) set(e entity.ID, key string, data any, limited bool) error {
	const freeForEach = 4 << 10
	value, err := eventbus.ValueOf(data)
	if err != nil {
		return err
	}
	if h.stored.Get(e) == nil {
		if err := h.stored.Set(e, map[string]eventbus.Value{}); err != nil {
			return err
		}
	}
	values := *h.stored.Get(e)
	growth := entrySize(key, value) - entrySize(key, values[key])
	if limited && growth > 0 && h.storedBytes+growth > h.config.Memory+freeForEach*h.stored.Len() {
		return fmt.Errorf("scripts have stored %d MB, which is the limit (remove what is no longer needed, or raise Config.Memory)", h.storedBytes>>20)
	}
	if h.storedBytes += growth; value.Kind == eventbus.KindNil {
		delete(values, key)
	} else {
		values[key] = value
	}
	return nil
}

func (h *Host) time() time.Duration { return max(h.now, h.scene.Time()) }

func (h *Host) fail(err error) {
	if h.config.OnError != nil {
		h.config.OnError(err)
	} else {
		h.logger().Error("script failed", "error", err)
	}
}

// report drops an error that it has seen lately, since a callback may run in every frame.
func (h *Host) report(r *run, err error) {
	const remembered = 64
	text := err.Error()
	if r.reported[text] {
		return
	}
	if len(r.reported)%remembered == 0 {
		r.reported = map[string]bool{}
	}
	r.reported[text] = true
	h.fail(fmt.Errorf("%w (in the script of %s)", err, r.name))
}
