// Package entity connects the parts of a game by named actions.
//
// An entity is a plain handle, an [ID]. Its components live in a [Store] for
// each type. An [Action] is a name, in any case, with string parameters. This
// package defines none: components and scripts connect handlers to them.
//
//	w := entity.NewWorld()
//	door := w.Spawn()
//	w.Connect(door, entity.Handler{Action: "Open(speed)", Func: open})
//	result, err := w.Exec(entity.Local, door, entity.Do("open", "2"))
//
// [World.Exec] reaches every handler of the action on that entity, in the order
// connected, and none can keep it from the others. So the caller need not know
// what the entity is made of.
//
// A World belongs to one goroutine at a time. In a pipeline, a stage that
// declares stage.Mutates(world) may use it directly. Every other stage, and the
// outside world, sends a [Request] event to the [Stage], and may read a [Response].
package entity
