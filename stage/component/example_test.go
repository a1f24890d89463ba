package component_test

import (
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/component"
	"github.com/framerail/framerail/stage/entity"
)

func ExampleDefine() {
	type fuse struct {
		Lit  bool
		Left float32
	}
	scene := component.NewScene(component.Config{})
	fuses := component.Define[fuse](scene, "Fuse")
	fuses.On("Light", func(f *fuse, _ *entity.Call) error { f.Lit = true; return nil })
	fuses.OnUpdate(func(_ stage.Parallel, seconds float32) error {
		for _, f := range fuses.All() {
			if f.Lit {
				f.Left = max(f.Left-seconds, 0)
			}
		}
		return nil
	})

	bomb := scene.Entities().Spawn()
	if err := fuses.Attach(bomb, fuse{Left: 3}); err != nil {
		log.Fatal(err)
	}
	var saved component.Scene
	saved.CopyFrom(scene)
	_, err := scene.Exec(bomb, "Light")
	if err := errors.Join(err, scene.Update(nil, time.Second)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(*fuses.Get(bomb))
	scene.CopyFrom(&saved)
	fmt.Println(*fuses.Get(bomb))
	// Output:
	// {true 2}
	// {false 3}
}
