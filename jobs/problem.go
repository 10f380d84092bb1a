package jobs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"lodepipe/internal/suggest"
)

// Problem is one fault in a spec. Line is 0 if no one line is to blame.
type Problem struct {
	File    string
	Line    int
	Message string
}

func (p Problem) String() string {
	if p.Line == 0 {
		return p.File + ": " + p.Message
	}
	return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
}

// Problems is the error for a bad spec, in line order. None of them stems from
// a sampled schema: see Spec.Plan.
type Problems []Problem

func (p Problems) Error() string {
	lines := make([]string, len(p))
	for i, problem := range p {
		lines[i] = problem.String()
	}
	return strings.Join(lines, "\n")
}

// findings collects problems before they are given their file.
type findings []Problem

func (f *findings) addf(line int, format string, args ...any) {
	*f = append(*f, Problem{Line: line, Message: fmt.Sprintf(format, args...)})
}

// report turns findings into the error that users see.
func (s *Spec) report(found findings) Problems {
	var problems Problems
	// An alias repeats its anchor's faults.
	seen := map[Problem]bool{}
	for _, problem := range found {
		if !seen[problem] {
			seen[problem] = true
			problems = append(problems, Problem{s.path, problem.Line, s.Redact(problem.Message)})
		}
	}
	slices.SortStableFunc(problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	return problems
}

// unknown says that name is not among the choices, and what to write instead.
func unknown(what, name string, choices []string) string {
	message := fmt.Sprintf("there is no %s %q", what, name)
	if hint := suggest.Hint(name, choices); hint != "" || len(choices) == 0 {
		return message + hint
	}
	return fmt.Sprintf("%s (the %ss are: %s)", message, what, strings.Join(choices, ", "))
}
