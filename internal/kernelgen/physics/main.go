// Command physics generates the vector kernels of the physics solver, narrow phase and broad phase.
package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"log"

	"github.com/framerail/framerail/internal/kernelgen/lanes"
)

//go:generate go run .

const (
	solverDir  = "../../../physics/internal/solver"
	collideDir = "../../../physics/internal/collide"
	broadDir   = "../../../physics/internal/broad"
)

func main() {
	solver := lanes.NewFile("solver")
	accelerate(solver)
	advance(solver)
	contactKernels(solver)
	jointKernels(solver)
	checkWatches(solver)
	findHits(solver)
	findStrained(solver, "pin", "Pins")
	findStrained(solver, "hinge", "Hinges")
	solver.MustWrite(solverDir)

	collide := lanes.NewFile("collide")
	collideKernels(collide)
	collide.MustWrite(collideDir)

	broad := lanes.NewFile("broad")
	overlap(broad)
	newOverlap(broad)
	broad.MustWrite(broadDir)
}

// fieldNumbers numbers the fields of the named structs in a package's blocks.go as if they were one struct, so
// that the layout is written once. All fields have one size, and a field of type [2]T takes two numbers.
func fieldNumbers(dir string, structs ...string) (numbers map[string]int, count int) {
	file, err := parser.ParseFile(token.NewFileSet(), dir+"/blocks.go", nil, parser.SkipObjectResolution)
	if err != nil {
		log.Fatal(err)
	}
	types := map[string]ast.Expr{}
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.TypeSpec); ok {
			types[spec.Name.Name] = spec.Type
		}
	}
	numbers = map[string]int{}
	var number func(name string)
	number = func(name string) {
		for _, field := range types[name].(*ast.StructType).Fields.List {
			if field.Names == nil {
				number(field.Type.(*ast.Ident).Name)
			}
			for _, id := range field.Names {
				numbers[id.Name] = count
				if count++; isArray(field.Type) {
					count++
				}
			}
		}
	}
	for _, name := range structs {
		number(name)
	}
	return numbers, count
}

func isArray(t ast.Expr) bool {
	_, ok := t.(*ast.ArrayType)
	return ok
}

func lookUp(numbers map[string]int, name string) int {
	number, ok := numbers[name]
	if !ok {
		log.Fatalf("blocks.go has no field %q here", name)
	}
	return number
}

// accelerate starts a substep. Rows need no transposing, since every component gets the same arithmetic.
func accelerate(file *lanes.File) {
	k := file.Kernel("accelerate", "applies forces and damping to n floats of rows, then repeats the change that constraints made in the last substep.")
	vel, free, accel, drag := k.Mem("vel", "*Row"), k.Mem("free", "*Row"), k.Mem("accel", "*Row"), k.Mem("drag", "*Row")
	n, h := k.Count("n"), k.Float("h")
	k.EachPadded(n, func() {
		v := vel.Load()
		warm := v.Sub(free.Load())
		v = v.Add(h.Mul(accel.Load())).Div(k.F(1).Add(h.Mul(drag.Load())))
		free.Store(v)
		vel.Store(v.Add(warm))
	})
}

func advance(file *lanes.File) {
	k := file.Kernel("advance", "moves n floats of rows for h seconds.")
	moved, vel, n, h := k.Mem("moved", "*Row"), k.Mem("vel", "*Row"), k.Count("n"), k.Float("h")
	k.EachPadded(n, func() { moved.Store(moved.Load().Add(h.Mul(vel.Load()))) })
}

func checkWatches(file *lanes.File) {
	p := &pass{Kernel: file.Kernel("checkWatches", "sets a bit of due for each watch that has spent its budget, and restarts it.")}
	due := p.Mem("due", "[]uint16")
	p.declareBlocks("[]watch", solverDir, "watch")
	poses := p.Mem("poses", "[]pose")
	p.each(func() {
		a, b := p.pose(poses, 0), p.pose(poses, 1)
		seen := func(v vec) vec { return vec{a.rot.dot(v), a.rot.cross(v)} }
		place, turn := seen(b.center.sub(a.center)), seen(b.rot)
		moved, turned := place.sub(p.vec("place")), turn.sub(p.vec("turn"))
		spent := moved.dot(moved).Sqrt().Add(turned.dot(turned).Sqrt().Mul(p.get("reach"))).Gt(p.get("budget"))
		due.StoreBit(spent)
		p.setVec("place", choose(spent, place, p.vec("place")))
		p.setVec("turn", choose(spent, turn, p.vec("turn")))
	})
}

// A box is its least x and y, then its greatest.
type box [4]float

// sharedBox reads one box, whose numbers lie stride bytes apart.
func sharedBox(at lanes.Mem, stride int) (b box) {
	for i := range b {
		b[i] = at.Offset(i * stride).Float()
	}
	return b
}

// meets compares b with each of a node's boxes.
func (b box) meets(boxes lanes.Mem) lanes.M {
	starts := boxes.Field(0).Load().Le(b[2]).And(boxes.Field(1).Load().Le(b[3]))
	return starts.And(b[0].Le(boxes.Field(2).Load())).And(b[1].Le(boxes.Field(3).Load()))
}

func overlap(file *lanes.File) {
	k := file.Kernel("overlap", "sets a bit of hits for each of the boxes that meets box.")
	hits, boxes, b := k.Mem("hits", "*[2]uint8"), k.Mem("boxes", "*boxes"), sharedBox(k.Mem("box", "*[4]float32"), 4)
	k.EachPadded(k.U(lanes.Block), func() { hits.StoreBit(b.meets(boxes)) })
}

func newOverlap(file *lanes.File) {
	const column, known = 4 * lanes.Block, 4 // a node's known boxes follow its present ones
	k := file.Kernel("newOverlap", "sets a bit of hits for each item of leaf that has newly met the item whose minX is given.")
	hits, leaf, item := k.Mem("hits", "*[2]uint8"), k.Mem("leaf", "*node"), k.Mem("minX", "*float32")
	now, then := sharedBox(item, column), sharedBox(item.Field(known), column)
	k.EachPadded(k.U(lanes.Block), func() { hits.StoreBit(now.meets(leaf).AndNot(then.meets(leaf.Field(known)))) })
}
