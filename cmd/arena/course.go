package main

import (
	"image"
	"math"
	"strings"

	"github.com/framerail/framerail/ai"
	"github.com/framerail/framerail/stage/geom"
)

// layout has a letter for each tile: # wall, x stack of crates, s start, 1 to 3 beacons, D door, G goal.
var layout = strings.Fields(`
	################################
	#......#..........##...........#
	#..1...x....xx....##...xx......#
	#......x....xx....xx...xx...2..#
	#......#..........xx...........#
	###xx###..###..................#
	#sssss....#.....xx...#..########
	#sssss....#..x.......#..#______#
	#sssss..x....x..##......D__GG__#
	#sssss..x....x..##......D__GG__#
	#sssss....#..x.......#..#______#
	#sssss....#.....xx...#..########
	###..###..###..................#
	#.................##xx##...xx..#
	#..xx...##....x...#....#...xx..#
	#..xx...##....x...x..3.x.......#
	#.................x....x.......#
	################################`)

const beacons = 3

// course is the layout at one scale: the side of a tile, in metres.
type course int

// courseFor returns the smallest course on which a crowd can start and the crates leave room to race.
func courseFor(racers, crates int) course {
	c := course(1)
	area := max(float64(racers)/float64(len(c.tiles("s"))), 4*float64(crates)/float64(len(c.tiles(".x"))))
	return course(max(3, math.Ceil(math.Sqrt(area))))
}

func (c course) cellBounds() image.Rectangle {
	return image.Rect(0, 0, len(layout[0])*int(c), len(layout)*int(c))
}

func (c course) size() geom.Vec { return inMetres(c.cellBounds()).Max }

// tiles returns the one-metre cells of each tile that has one of the letters.
func (c course) tiles(letters string) (tiles []image.Rectangle) {
	for y, row := range layout {
		for x, letter := range row {
			if strings.ContainsRune(letters, letter) {
				tiles = append(tiles, image.Rect(x*int(c), y*int(c), (x+1)*int(c), (y+1)*int(c)))
			}
		}
	}
	return tiles
}

// box returns the box around all the tiles that have a letter.
func (c course) box(letter string) geom.Rect {
	var all image.Rectangle
	for _, tile := range c.tiles(letter) {
		all = all.Union(tile)
	}
	return inMetres(all)
}

// spots returns the middle of each cell of those tiles: room for one racer or crate.
func (c course) spots(letter string) (spots []geom.Vec) {
	for _, tile := range c.tiles(letter) {
		for i := range int(c * c) {
			spots = append(spots, ai.Center(tile.Min.Add(image.Pt(i%int(c), i/int(c)))))
		}
	}
	return spots
}

// walls joins the wall tiles of each row into boxes.
func (c course) walls() (walls []geom.Rect) {
	for _, tile := range c.tiles("#") {
		box := inMetres(tile)
		if last := len(walls) - 1; last >= 0 && walls[last].Max == geom.V(box.Min.X, box.Max.Y) {
			walls[last].Max = box.Max
		} else {
			walls = append(walls, box)
		}
	}
	return walls
}

// targets returns the beacons, and then the goal.
func (c course) targets() (at [beacons + 1]geom.Vec) {
	for i, letter := range "123G" {
		at[i] = c.box(string(letter)).Center()
	}
	return at
}

// reach is how near a racer must come to a target.
func (c course) reach() float32 { return 0.8 * float32(c) }

// routes returns a flow field for each target. They can all treat the door as
// open, because nobody heads for the goal before lighting every beacon.
func (c course) routes() (routes [beacons + 1]*ai.FlowField) {
	grid := ai.NewGrid(c.cellBounds().Dx(), c.cellBounds().Dy())
	for _, tile := range c.tiles("x") {
		grid.Fill(tile, 2)
	}
	for _, tile := range c.tiles("#") {
		grid.Fill(tile.Inset(-int(c)/3), 4) // so that a flock takes corners wide
	}
	for _, tile := range c.tiles("#") {
		grid.Fill(tile, ai.Blocked)
	}
	for i, target := range c.targets() {
		routes[i] = ai.NewFlowField(grid, ai.CellAt(target))
	}
	return routes
}

func inMetres(r image.Rectangle) geom.Rect {
	return geom.Rect{Min: geom.V(float32(r.Min.X), float32(r.Min.Y)), Max: geom.V(float32(r.Max.X), float32(r.Max.Y))}
}
