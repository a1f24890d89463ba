package ai_test

import (
	"fmt"
	"image"
	"log"
	"strings"

	"github.com/framerail/framerail/ai"
	"github.com/framerail/framerail/stage/geom"
)

const courtyard = `type octile
height 4
width 6
map
......
..@@..
...@..
...@..
`

func ExamplePathfinder() {
	grid, err := ai.ReadGrid(strings.NewReader(courtyard))
	if err != nil {
		log.Fatal(err)
	}
	finder := ai.NewPathfinder(grid)
	path, ok := finder.Find(image.Pt(0, 3), image.Pt(5, 3))
	fmt.Printf("%v %.2f\n", ok, path.Length) // true 9.83

	grid.Set(image.Pt(3, 0), ai.Blocked) // the next search sees it
	_, ok = finder.Find(image.Pt(0, 3), image.Pt(5, 3))
	fmt.Println(ok) // false
	// Output:
	// true 9.83
	// false
}

func ExampleFlowField() {
	grid := ai.NewGrid(8, 8)
	field := ai.NewFlowField(grid, image.Pt(7, 0), image.Pt(7, 7)) // two exits
	heading := field.Direction(geom.V(2.5, 0.5))
	fmt.Println(heading, field.Cost(image.Pt(2, 0)))
	// Output: {1 0} 5
}
