// Package component gives entities bodies, movement, input, triggers, state
// machines, pictures, sounds and scripts, all driven by actions.
//
// A [Scene] holds the components. Each is a plain description, given to Spawn or Add:
//
//	player, err := scene.Spawn("player",
//		component.Body{Shapes: []physics.Shape{physics.Circle(0.4)}},
//		component.Movable{Speed: 6},
//		component.InputMapper{Bindings: component.WASD()},
//		component.Sprite{Image: hero, Size: geom.V(1, 1)})
//
// Components know nothing of each other's types: the mapper runs WalkForward(start),
// and whatever handles that does so. A bot, a script or the console can do the same.
//
// In a pipeline, [Scene.AddTo] adds the Scene, the physics stage and [Scene.Drawing].
// Without one, call [Scene.Input], [Scene.Update] and [Scene.Draw].
package component
