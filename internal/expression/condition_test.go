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

func TestFoundIsRoundedButKeepsTheVerdict(t *testing.T) {
	for _, c := range []struct {
		source string
		x      float64
		want   string
	}{
		{"x < 0.1", 321.0 / 1270, "x is 0.2528"},
		{"x >= 0.9", 0.899996123, "x is 0.899996"},
		{"x > 0.9", 0.900004123, "x is 0.900004"},
		{"x <= 0.3", math.Nextafter(0.3, 1), "x is 0.30000000000000004"},
		{"x < 0", 1234567, "x is 1234567"},
		{"x > 0", -0.000012345678, "x is -0.00001235"},
		{"x < 0", math.Inf(1), "x is +Inf"},
		{"x >= y", 0.6666612, "x is 0.66666, y is 0.66667"},
	} {
		condition, err := CompileCondition(c.source, Vocabulary{Names: []string{"x", "y"}})
		if err != nil {
			t.Fatal(err)
		}
		if got := condition.Found(map[string]float64{"x": c.x, "y": 2.0 / 3}); got != c.want {
			t.Errorf("%s: got %q, want %q", c.source, got, c.want)
		}
	}
}
