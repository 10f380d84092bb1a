package expression

import (
	"strings"
	"testing"
)

func TestConditions(t *testing.T) {
	values := map[string]float64{"kept": 3, "count": 4}
	// An empty message means that the condition holds.
	for source, message := range map[string]string{
		"kept == 3":                    "",
		"kept / count > 0.7":           "",
		"1 < kept < 4 and count != 0":  "",
		"abs(kept - count) <= 1":       "",
		"kept > count || kept > 1_000": "does not hold: kept is 3, count is 4",
		"kpet > 0":                     `did you mean "kept"? (the names are: kept, count)`,
		"kept":                         "is not a condition",
		"kept < 30%":                   "is not a condition",
		"kept > 'a'":                   "is not a condition",
		"len(repeat('a', 9)) > kept":   "is not a condition",
		"true":                         "tests nothing",
	} {
		condition, err := CompileCondition(source, []string{"kept", "count"})
		if err == nil {
			err = condition.Check(values)
		}
		if (err == nil) != (message == "") || err != nil && !strings.Contains(err.Error(), message) {
			t.Errorf("%s: got %v, want %q", source, err, message)
		}
	}
}
