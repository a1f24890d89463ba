package entity_test

import (
	"fmt"
	"log"

	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/entity"
)

func Example() {
	w := entity.NewWorld()
	health := entity.NewSparseStore[int](w)
	hurt := entity.Handler{Action: "Hurt(points)", Name: "Health", Func: func(c *entity.Call) error {
		if !c.From.IsLocal() {
			return c.Refuse()
		}
		points, err := c.Int(0, 1)
		if err != nil {
			return err
		}
		left := health.Get(c.Entity)
		*left -= points
		c.Return(fmt.Sprint(*left))
		return nil
	}}

	ogre := w.Spawn()
	if err := health.Set(ogre, 100); err != nil {
		log.Fatal(err)
	}
	if _, err := w.Connect(ogre, hurt); err != nil {
		log.Fatal(err)
	}
	result, err := w.Exec(entity.Local, ogre, entity.Do("hurt", "30"))
	fmt.Println(result.Handled, result.Value(), err)
	// Output: 1 70 <nil>
}

func ExampleRequest() {
	doorman := stage.New(func(s *stage.Setup) stage.Func {
		requests, open := stage.Write[entity.Request](s), entity.MustParse("Open(2)")
		return func(f *stage.Frame) error {
			if f.Number == 60 {
				requests.Emit(entity.Request{Name: "door", Action: open})
			}
			return nil
		}
	})
	_ = doorman
}

func ExampleWorld_Register() {
	newWorld := func() *entity.World {
		w := entity.NewWorld()
		err := w.Register(entity.Handler{Action: "Greet", Name: "Talker", Func: func(c *entity.Call) error {
			c.Return(c.Arg())
			return nil
		}})
		if err != nil {
			log.Fatal(err)
		}
		return w
	}
	w, loaded := newWorld(), newWorld()
	guard, err := w.SpawnNamed("guard")
	if err != nil {
		log.Fatal(err)
	}
	_, err = w.Connect(guard, entity.Handler{Action: "Greet", Name: "Talker", Arg: "Halt!"})
	if err != nil {
		log.Fatal(err)
	}
	data, err := w.MarshalBinary()
	if err != nil {
		log.Fatal(err)
	}
	if err := loaded.UnmarshalBinary(data); err != nil {
		log.Fatal(err)
	}
	result, err := loaded.Exec(entity.Local, guard, entity.Do("Greet"))
	fmt.Println(result.Value(), err)
	// Output: Halt! <nil>
}
