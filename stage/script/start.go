package script

import (
	"fmt"
	"slices"

	"github.com/framerail/framerail/stage/entity"
)

// compiled is kept apart from its version, which is plain data.
type compiled struct {
	text    string
	program Program
}

// load takes new texts of files, and starts the scripts that wait.
func (h *Host) load(sources []source) {
	for _, s := range sources {
		f, digest := h.file(s.File), s.digest()
		if f == nil || f.seen == digest { // nil in a journal from other code
			continue
		}
		if f.seen = digest; s.Error != "" {
			h.fail(&Error{File: s.File, Message: s.Error})
			continue
		}
		v := &version{file: s.File, text: s.Text, digest: digest}
		program, err := h.program(v)
		if err != nil {
			h.fail(err)
			continue
		}
		f.version, v.unsaveable = v, program.Unsaveable
		for i, name := range h.scripts.Values() {
			if name == s.File {
				h.starting = append(h.starting, h.scripts.Entities()[i])
			}
		}
	}
	starting := h.starting
	h.starting = nil // a script that starts may cause more to be attached
	slices.Sort(starting)
	for _, e := range slices.Compact(starting) {
		if name := h.scripts.Get(e); name != nil && h.file(*name).version != nil {
			h.start(e, h.file(*name).version)
		}
	}
}

func (h *Host) program(v *version) (program Program, err error) {
	if c := h.programs[v.file]; c != nil && c.text == v.text {
		return c.program, nil
	}
	language := h.languageOf(v.file)
	if language == nil {
		return Program{}, &Error{File: v.file, Message: "it was saved by a host that has its language (add that to Config.Languages)"}
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = &Error{File: v.file, Message: fmt.Sprint("the compiler failed: ", cause)}
		}
	}()
	if program, err = language.Compile(v.file, v.text); err == nil {
		h.programs[v.file] = &compiled{v.text, program}
	}
	return program, err
}

// topLevel is a program as a callback.
type topLevel struct {
	env     *Env
	version *version
}

func (t topLevel) Function() any { return nil }

func (t topLevel) Call(...any) (any, error) {
	program, err := t.env.host.program(t.version)
	if err != nil {
		return nil, err
	}
	return nil, program.Start(t.env)
}

// start runs a script's top level. If that fails, the version that was running carries on.
func (h *Host) start(e entity.ID, v *version) {
	old, r := h.runs[e], &run{self: e, name: h.world.Name(e), version: v}
	if old != nil {
		old.paused = true
		defer func() { old.paused = false }()
	}
	if v.unsaveable != nil {
		h.unsaveable++
	}
	h.runs[e] = r // so that removing the entity from its top level stops it
	env := h.newEnv(r)
	_, err := env.enter(recipe{}, topLevel{env, v}, nil)
	if err != nil {
		h.report(r, err)
	}
	if err == nil || h.runs[e] != r {
		h.stop(old)
		return
	}
	if h.stop(r); old != nil {
		h.runs[e] = old
	} else {
		delete(h.runs, e)
	}
}
