package main

import (
	"testing"

	"github.com/framerail/framerail/pipeline"
)

func TestTheDemoGetsEveryCoin(t *testing.T) {
	p := pipeline.New(pipeline.Config{})
	defer p.Close()
	scene, err := build(p)
	if err != nil {
		t.Fatal(err)
	}
	before := scene.Entities().Len()
	hero, _ := scene.Entities().Find("hero")
	for range 12 * 60 {
		if err := p.Step(); err != nil {
			t.Fatal(err)
		}
	}
	if coins := before - scene.Entities().Len(); coins != 4 || !scene.OnGround(hero) {
		t.Errorf("the hero got %d coins, and ended at %v", coins, scene.Position(hero))
	}
}
