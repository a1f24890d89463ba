package debugger

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var comparisonForm = regexp.MustCompile(`^(==|!=|<=|>=|<|>|=)\s*(\S.*)$`)

// A comparison is the part of a condition that follows its path.
type comparison struct {
	operator, operand string

	fitted bool   // it has seen a value of a kind that the operand can stand for
	misfit *Value // one of another kind
}

func parseComparison(text string) (c comparison, _ error) {
	parts := comparisonForm.FindStringSubmatch(text)
	if parts == nil {
		return c, fmt.Errorf(`debugger: %q is not a comparison, such as > 100 or == "text"`, text)
	}
	c.operator, c.operand = parts[1], parts[2]
	if unquoted, err := strconv.Unquote(c.operand); err == nil {
		c.operand = unquoted
	} else if strings.Contains(c.operand, "&&") || strings.Contains(c.operand, "||") {
		return c, fmt.Errorf("debugger: a condition has one comparison, and %q has more", text)
	} else if last := len(c.operand) - 1; last > 0 && c.operand[0] == '\'' && c.operand[last] == '\'' {
		c.operand = c.operand[1:last]
	}
	_, notNumber := strconv.ParseFloat(c.operand, 64)
	if _, notDuration := time.ParseDuration(c.operand); notNumber != nil && notDuration != nil && c.orders() {
		return c, fmt.Errorf("debugger: %s needs a number, and %q is none", c.operator, c.operand)
	}
	return c, nil
}

func (c *comparison) orders() bool { return strings.ContainsAny(c.operator, "<>") }

// operandFor gives a duration such as 1.5s in nanoseconds, if v is one.
func (c *comparison) operandFor(v *Value) string {
	if v.kindOf() == signed && v.typ == reflect.TypeFor[time.Duration]() {
		if d, err := time.ParseDuration(c.operand); err == nil {
			return strconv.FormatInt(int64(d), 10)
		}
	}
	return c.operand
}

// see notes whether the comparison makes sense for a value that the path has led to.
func (c *comparison) see(v *Value) {
	kind := v.kindOf()
	if c.operator == "" || c.fitted || kind == absent {
		return
	}
	_, isNumber := v.Float()
	_, err := strconv.ParseFloat(c.operandFor(v), 64)
	switch {
	case isNumber && err == nil:
		c.fitted = true
	case c.orders():
	case kind == boolean:
		c.fitted = c.operand == "true" || c.operand == "false"
	default:
		c.fitted = kind == text || c.operand == "null" || v.isNamedNumber()
	}
	if kind != null {
		c.misfit = v
	}
}

func (c *comparison) holds(v *Value) bool {
	x, isNumber := v.Float()
	written := c.operandFor(v)
	operand, err := strconv.ParseFloat(written, 64)
	if v.kindOf() == float && err == nil && v.typ.Bits() == 32 { // so that it equals what is shown
		operand = float64(float32(operand))
	}
	order := cmp.Compare(x, operand)
	if whole, ok := new(big.Int).SetString(written, 10); ok && (v.kindOf() == signed || v.kindOf() == unsigned) {
		exact, _ := new(big.Int).SetString(v.scalar(), 10) // a float64 cannot tell large IDs apart
		order = exact.Cmp(whole)
	}
	numeric := isNumber && err == nil && !math.IsNaN(x) && !math.IsNaN(operand)
	equal := numeric && order == 0 || !numeric && v.kindOf() < list && v.label() == c.operand
	switch c.operator {
	case "==", "=":
		return equal
	case "!=":
		return v != nil && !equal
	}
	return numeric && (order < 0 && c.operator[0] == '<' || order > 0 && c.operator[0] == '>' || order == 0 && len(c.operator) == 2)
}
