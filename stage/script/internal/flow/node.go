// Package flow judges from a script's source whether it can be saved.
//
// No engine's memory is saved. A restore runs the top level again, and each callback that
// made a callback which still waits, and gives them the answers that they got the first time.
// That rebuilds the script exactly, unless a callback changes something that outlives it,
// or callbacks make each other without end. This package looks for those two.
//
// Each language translates its syntax to the few operations of a [Node].
package flow

// Op is what a node does. The comments give its Kids.
type Op uint8

// The operations.
const (
	Plain  Op = iota // the operands of an operator, or none for a number, a text and the like
	Either           // the values that it may have
	Block            // steps, of which the last gives the value; it declares Vars
	Name             // none; it reads the variable Name
	Assign           // a value for the variable Name
	Member           // an object, whose field Name it reads; "" is any field
	Store            // an object, and a value for its field Name
	Grow             // an operand that changes if it is a list or the like, and the other operand
	Record           // Fields, of an object that has no methods from the library
	List             // Fields, of one that has
	Field            // a value for Name
	Func             // the body; Vars are the parameters, and Name gets a list of further arguments
	Call             // a function, and arguments; if Name is This, it is passed on
	Method           // an object, whose field Name it calls, and arguments
	New              // a constructor, and arguments
	Spread           // the value of any number of arguments
	Items            // what a loop goes over
	Return           // the results
	Refuse           // none; Name says what cannot be saved
)

// Names with a meaning of their own. No language can spell those with a space.
const (
	This      = "this"      // the variable that gets a method's receiver, if a Func's Scope has it
	Arguments = "arguments" // as a Func's Name, it gets all of them

	Prototype = " prototype" // the field of the objects that one inherits from

	// The fields of functions that run without a call in the source.
	OnRead  = " read"
	OnWrite = " write"
	OnCall  = " call"
	OnUse   = " use" // by an operator, a loop or the library
)

// Node is a piece of a script. A name that nothing declares is a global.
type Node struct {
	Op    Op
	Line  int
	Name  string
	Kids  []*Node
	Vars  []string
	Scope []string // of a Func: its variables beside the parameters

	variables []*variable // those that it names or declares
	site      *Node       // stands for all the objects that are made alike
}

// Make returns a node without the kids that are nil.
func Make(op Op, line int, name string, kids ...*Node) *Node {
	n := &Node{Op: op, Line: line, Name: name}
	for _, kid := range kids {
		if kid != nil {
			n.Kids = append(n.Kids, kid)
		}
	}
	return n
}

// Each translates a list.
func Each[T any](items []T, translate func(T) *Node) []*Node {
	nodes := make([]*Node, len(items))
	for i, item := range items {
		nodes[i] = translate(item)
	}
	return nodes
}

type variable struct{ owner *Node }

type scope struct {
	outer     *scope
	function  *Node
	variables map[string]*variable
}

func (s *scope) find(name string) *variable {
	for ; s != nil; s = s.outer {
		if v := s.variables[name]; v != nil {
			return v
		}
	}
	return nil
}

func (s *scope) declare(names ...string) (declared []*variable) {
	for _, name := range names {
		if s.variables[name] == nil {
			s.variables[name] = &variable{s.function}
		}
		declared = append(declared, s.variables[name])
	}
	return declared
}

// resolve binds the names under n. A Func's variables are its parameters, its list of further arguments, and This or nil.
func (a *analysis) resolve(n *Node, s *scope) {
	if n.site != nil { // two parents may share a node
		return
	}
	switch n.site = n; n.Op {
	case Name, Assign:
		if v := s.find(n.Name); v != nil {
			n.variables = []*variable{v}
		} else if n.Op == Assign {
			a.assigned[n.Name] = true
		}
	case Block:
		if len(n.Vars) > 0 {
			s = &scope{s, s.function, map[string]*variable{}}
			s.declare(n.Vars...)
		}
	case Func:
		s = &scope{s, n, map[string]*variable{}}
		s.declare(n.Scope...)
		n.variables = append(s.declare(n.Vars...), s.declare(n.Name)[0], s.variables[This])
	}
	for _, kid := range n.Kids {
		a.resolve(kid, s)
	}
	if n.Op == Record || n.Op == List {
		mergeItems(n)
	}
}

// mergeItems has one object stand for the items of a long table of data, which would make every set large.
func mergeItems(n *Node) {
	const many = 8
	if len(n.Kids) < many {
		return
	}
	type place struct {
		op    Op
		depth int
	}
	sites := map[place]*Node{}
	var merge func(*Node, int)
	merge = func(n *Node, depth int) {
		for _, field := range n.Kids {
			if item := field.Kids[0]; item.Op == Record || item.Op == List {
				at := place{item.Op, depth}
				if sites[at] == nil {
					sites[at] = item
				}
				item.site = sites[at]
				merge(item, depth+1)
			}
		}
	}
	merge(n, 0)
}
