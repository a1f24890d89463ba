package lua

// op is a kind of node in the syntax tree. The comments give the fields that each uses.
type op uint8

const (
	opConstant op = iota // value
	opVarargs
	opLocal    // local
	opUpvalue  // local, upvalue
	opGlobal   // text
	opIndex    // kids: table, key
	opCall     // kids: function, arguments...
	opMethod   // text; kids: object, arguments...
	opParens   // kids: one
	opFunction // function
	opTable    // kids: expressions and opPair
	opPair     // kids: key, value
	opUnary    // text; kids: one
	opBinary   // text; kids: two

	opDeclare // locals; kids: their values
	opAssign  // targets; kids: their values
	opDo      // body
	opIf      // kids: condition; body, orElse
	opWhile   // kids: condition; body
	opRepeat  // the same
	opCount   // locals: one; kids: start, limit, step; body
	opIterate // locals; kids: what follows "in"; body
	opReturn  // kids
	opBreak
)

type node struct {
	op       op
	line     int
	text     string
	value    value
	local    *local
	upvalue  int
	function *definition
	locals   []*local

	kids, targets, body, orElse []*node
}

// isMultiple reports whether an expression may have any number of values.
func (n *node) isMultiple() bool { return n.op == opCall || n.op == opMethod || n.op == opVarargs }

type local struct {
	name     string
	owner    *definition
	register int
	captured bool // by an inner function, so its register holds a cell
}

// definition is a function as it was written.
type definition struct {
	outer     *definition
	params    []*local
	variadic  bool
	dots      bool // it uses "...", and so has no table "arg"
	arg       *local
	upvalues  []*local
	registers int
	body      []*node
	line      int

	run statement // once it is compiled
}
