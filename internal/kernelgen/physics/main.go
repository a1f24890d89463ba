// Command physics generates the vector kernels of the physics solver and broad phase.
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
	solverDir = "../../../physics/internal/solver"
	broadDir  = "../../../physics/internal/broad"
)

func main() {
	solver := lanes.NewFile("solver")
	accelerate(solver)
	advance(solver)
	contactKernels(solver)
	pinKernels(solver)
	axisKernels(solver)
	solver.MustWrite(solverDir)

	broad := lanes.NewFile("broad")
	overlap(broad)
	broad.MustWrite(broadDir)
}

// fieldNumbers numbers the fields of the named structs in the solver's blocks.go as if they were one struct, so
// that the layout is written once. All fields have one size, and a field of type [2]T takes two numbers.
func fieldNumbers(structs ...string) (numbers map[string]int, count int) {
	file, err := parser.ParseFile(token.NewFileSet(), solverDir+"/blocks.go", nil, parser.SkipObjectResolution)
	if err != nil {
		log.Fatal(err)
	}
	numbers = map[string]int{}
	for _, name := range structs {
		for node := range ast.Preorder(file) {
			spec, ok := node.(*ast.TypeSpec)
			if !ok || spec.Name.Name != name {
				continue
			}
			for _, field := range spec.Type.(*ast.StructType).Fields.List {
				for _, id := range field.Names {
					numbers[id.Name] = count
					if count++; isArray(field.Type) {
						count++
					}
				}
			}
		}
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

func overlap(file *lanes.File) {
	k := file.Kernel("overlap", "sets a bit of hits for each of the boxes that meets box.")
	hits, boxes, box := k.Mem("hits", "*[2]uint8"), k.Mem("boxes", "*boxes"), k.Mem("box", "*[4]float32")
	minX, minY, maxX, maxY := box.Float(), box.Offset(4).Float(), box.Offset(8).Float(), box.Offset(12).Float()
	k.EachPadded(k.U(lanes.Block), func() {
		starts := boxes.Field(0).Load().Le(maxX).And(boxes.Field(1).Load().Le(maxY))
		hits.StoreBit(starts.And(minX.Le(boxes.Field(2).Load())).And(minY.Le(boxes.Field(3).Load())))
	})
}
