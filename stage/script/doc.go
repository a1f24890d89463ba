// Package script runs JavaScript, Lua and Starlark files as components.
//
// This package holds the one API that all scripts see. The packages js, lua and
// starlark each adapt an engine to it, so a program links only those that it names:
//
//	host, err := script.NewHost(scene, script.Config{
//		Files:     os.DirFS("scripts"),
//		Languages: []script.Language{js.Language, lua.Language},
//	})
//	host.AddTo(p)
//	scene.Spawn("goal", component.Script{File: "goal.js"})
//
// Each entity runs its own copy of its script, whose top level sets up callbacks.
// Time and random numbers are the simulation's, endless loops are stopped by
// counting steps, and the files' text enters the pipeline as recorded events. So
// a run replays exactly, even after the files have changed.
//
// A script cannot reach files, the network or processes, and its steps and memory
// are limited. That guards against mistakes: run a stranger's script in another process.
package script
