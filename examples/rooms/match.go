package main

import "github.com/framerail/framerail/stage"

const runners, courseLength = 8, 500

// Stride is a player's move in a race of about three seconds.
type Stride struct{ Runner, Length int }

// players stands in for the clients, whose moves would come through an inbox.
func players(s *stage.Setup) stage.Func {
	s.Apply(stage.Stateless())
	strides, random := stage.Write[Stride](s), s.Rand()
	return func(*stage.Frame) error {
		for runner := range runners {
			strides.Emit(Stride{runner, random.IntN(11)})
		}
		return nil
	}
}

func referee(s *stage.Setup) stage.Func {
	strides, distances := stage.Read[Stride](s), new([runners]int)
	s.State("distances", distances)
	return func(f *stage.Frame) error {
		for _, stride := range strides.Events() {
			if distances[stride.Runner] += stride.Length; distances[stride.Runner] >= courseLength {
				f.Stop()
			}
		}
		return nil
	}
}
