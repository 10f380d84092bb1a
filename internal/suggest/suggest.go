// Package suggest finds the name that a user probably meant.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Hint returns `; did you mean "x"?` for the nearest plausible choice, or nothing.
func Hint(name string, choices []string) string {
	if best := Nearest(name, choices); best != "" {
		return fmt.Sprintf("; did you mean %q?", best)
	}
	return ""
}

// Nearest returns the nearest plausible choice, or nothing.
func Nearest(name string, choices []string) string {
	name = strings.ToLower(name)
	best, bestDistance := "", min(max(2, len(name)/3), len(name)-1)+1
	for _, choice := range choices {
		lower := strings.ToLower(choice)
		distance := levenshtein.ComputeDistance(name, lower)
		if len(name) >= 3 && strings.Contains(lower, name) {
			distance = min(distance, 2)
		}
		if distance < bestDistance {
			best, bestDistance = choice, distance
		}
	}
	return best
}
