package expression

import (
	"math"
	"strings"
	"testing"
)

func TestConditions(t *testing.T) {
	values := map[string]float64{"kept": 3, "count": 4, "odd": math.NaN(), `value("a", label("-1"))`: 2}
	// An empty message means that the condition holds.
	for source, message := range map[string]string{
		"kept == 3":                    "",
		"kept / count > 0.7":           "",
		"1 < kept < 4 and count != 0":  "",
		"abs(kept - count) <= 1":       "",
		"kept > count || kept > 1_000": "does not hold: kept is 3, count is 4",
		"kpet > 0":                     `did you mean "kept"? (the names are: kept, count, odd)`,
		"kept":                         "is not a condition",
		"kept < 30%":                   "is not a condition",
		"kept > 'a'":                   "is not a condition",
		"len(repeat('a', 9)) > kept":   "is not a condition",
		"not (odd > 1)":                "cannot be tested: odd is NaN",
		"odd != 1 or kept == 3":        "cannot be tested",
		"value('a', label(-1)) == 2":   "",
		"value('b') != 2":              `value("b") has no value`,
		"value(kept) > 0":              "put kept in quotes",
		"value(kept + 1) > 0":          "written out",
		"value(nil) > 0":               "written out",
		"vaule('a') > 0":               `did you mean "value"`,
		"ndcg@10 > 0":                  `as in value("ndcg@10")`,
		"true":                         "tests nothing",
	} {
		condition, err := CompileCondition(source, Vocabulary{Names: []string{"kept", "count", "odd"}, Functions: []string{"value"}})
		if err == nil {
			err = condition.Check(values)
		}
		if (err == nil) != (message == "") || err != nil && !strings.Contains(err.Error(), message) {
			t.Errorf("%s: got %v, want %q", source, err, message)
		}
	}
}
