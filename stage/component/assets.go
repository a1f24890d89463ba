package component

import (
	"fmt"
	"strings"

	"github.com/framerail/framerail/ai"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage/entity"
)

// A checkpoint does not hold what components share with the program. It finds each again
// by the first path that led to it at the start. A path through a store would change with
// every entity that a later version adds, so an assetTable offers one through an entity's name.
type assetTable struct{ byUser map[string]asset }

type asset struct {
	image  *render.Sprite        `framerail:"shared"`
	grid   *ai.Grid              `framerail:"shared"`
	accept *func(entity.ID) bool `framerail:"shared"`
}

// Hash spares each frame a walk of what never changes.
func (*assetTable) Hash() uint64 { return 0 }

func (s *Scene) assets() *assetTable {
	table := &assetTable{map[string]asset{}}
	type identity struct {
		image *render.Sprite
		grid  *ai.Grid
	}
	seen, unnamed := map[identity]bool{}, 0
	add := func(e entity.ID, role string, a asset) {
		id, user := identity{a.image, a.grid}, s.world.Name(e)
		if a.accept == nil && (id == identity{} || seen[id]) {
			return
		}
		if strings.HasPrefix(user, "#") {
			if a.accept != nil {
				return // there may be one for each of thousands
			}
			user, unnamed = fmt.Sprint("#", unnamed), unnamed+1
		}
		table.byUser[user+" "+role], seen[id] = a, true
	}
	for i, e := range s.sprites.Entities() {
		p := &s.sprites.Values()[i]
		add(e, "Sprite", asset{image: p.Image})
		for j, frame := range p.Frames {
			add(e, fmt.Sprint("Sprite ", j), asset{image: frame})
		}
	}
	for i, e := range s.emitters.Entities() {
		add(e, "Emitter", asset{image: s.emitters.Values()[i].Image})
	}
	for i, e := range s.navigators.Entities() {
		add(e, "Navigator", asset{grid: s.navigators.Values()[i].grid})
	}
	for i, e := range s.triggers.Entities() {
		add(e, "Trigger", asset{accept: s.triggers.Values()[i].accept})
	}
	return table
}
