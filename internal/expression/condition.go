// Package expression compiles the conditions that a spec writes about named
// numbers. A condition that compiles uses only known names and gives a boolean.
package expression

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"lodepipe/internal/suggest"
)

// Condition is a compiled test of named numbers.
type Condition struct {
	source  string
	uses    []string
	program *vm.Program
}

type identifiers []string

func (found *identifiers) Visit(node *ast.Node) {
	if id, ok := (*node).(*ast.IdentifierNode); ok && !slices.Contains(*found, id.Value) {
		*found = append(*found, id.Value)
	}
}

// Names checks a condition's syntax, and lists the names in it.
func Names(source string) ([]string, error) {
	tree, err := parser.Parse(source)
	if err != nil {
		return nil, explain(source, err)
	}
	var found identifiers
	ast.Walk(&tree.Node, &found)
	return found, nil
}

// Compile checks a condition against the names that will have values.
func Compile(source string, names []string) (*Condition, error) {
	uses, err := Names(source)
	if err != nil {
		return nil, err
	}
	known := strings.Join(names, ", ")
	if len(uses) == 0 {
		return nil, fmt.Errorf("%q tests nothing (the names are: %s)", source, known)
	}
	env := map[string]any{}
	for _, name := range uses {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("%q: there is no value %q%s (the names are: %s)", source, name, suggest.Hint(name, names), known)
		}
		env[name] = 0.0
	}
	program, err := expr.Compile(source, expr.Env(env), expr.AsBool(), expr.WarnOnAny(),
		expr.DisableAllBuiltins(), expr.EnableBuiltin("abs"), expr.EnableBuiltin("min"), expr.EnableBuiltin("max"))
	if err != nil {
		return nil, explain(source, err)
	}
	return &Condition{source, uses, program}, nil
}

// explain puts the library's error, which draws the source, on one line.
func explain(source string, err error) error {
	reason := err.Error()
	if located, ok := errors.AsType[*file.Error](err); ok {
		reason = located.Message
	}
	return fmt.Errorf("%q is not a condition: %s; write one like \"rows_out > 0\", with == for equality", source, reason)
}

// String is the condition as it was written.
func (c *Condition) String() string { return c.source }

// Check returns nil if the condition holds, and otherwise names it and the values in it.
func (c *Condition) Check(values map[string]float64) error {
	env := map[string]any{}
	found := make([]string, len(c.uses))
	for i, name := range c.uses {
		value, ok := values[name]
		if !ok {
			return fmt.Errorf("%q cannot be tested: %s has no value", c.source, name)
		}
		env[name] = value
		found[i] = name + " is " + strconv.FormatFloat(value, 'f', -1, 64)
	}
	holds, err := expr.Run(c.program, env)
	if err != nil {
		return explain(c.source, err)
	}
	if holds != true {
		return fmt.Errorf("%q does not hold: %s", c.source, strings.Join(found, ", "))
	}
	return nil
}
