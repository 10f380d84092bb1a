package expression

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"lodepipe/internal/suggest"
)

// Condition is a compiled test of named numbers.
type Condition struct{ program *Program }

// CheckSyntax is all that can be checked of a condition whose names are not known.
func CheckSyntax(source string) error {
	_, err := parse(source, "a condition")
	return err
}

// CompileCondition checks a condition against the names that will have values.
func CompileCondition(source string, names []string) (*Condition, error) {
	known := strings.Join(names, ", ")
	program, err := CompileTest(source, func(name string) (Type, error) {
		if !slices.Contains(names, name) {
			return Type{}, fmt.Errorf("there is no value %q%s (the names are: %s)", name, suggest.Hint(name, names), known)
		}
		return Type{Name: name, Kind: Float}, nil
	})
	if err != nil {
		return nil, err
	} else if len(program.Paths) == 0 {
		return nil, fmt.Errorf("%q tests nothing (the names are: %s)", source, known)
	}
	return &Condition{program}, nil
}

// String is the condition as it was written.
func (c *Condition) String() string { return c.program.source }

// Found lists the values that the condition uses.
func (c *Condition) Found(values map[string]float64) string {
	var found []string
	for _, path := range c.program.Paths {
		if value, ok := values[path.Column]; ok {
			found = append(found, path.Column+" is "+strconv.FormatFloat(value, 'f', -1, 64))
		}
	}
	return strings.Join(found, ", ")
}

// Check returns nil if the condition holds, and otherwise names it and the values in it.
func (c *Condition) Check(values map[string]float64) error {
	var readers []Reader
	for _, path := range c.program.Paths {
		value, ok := values[path.Column]
		if !ok {
			return fmt.Errorf("%q cannot be tested: %s has no value", c, path.Column)
		}
		readers = append(readers, func(int) (Value, error) { return FloatValue(value), nil })
	}
	holds, err := c.program.Bind(readers).Eval(0)
	if err != nil {
		return fmt.Errorf("%w: %s", err, c.Found(values))
	} else if holds.Bits == 0 {
		return fmt.Errorf("%q does not hold: %s", c, c.Found(values))
	}
	return nil
}
