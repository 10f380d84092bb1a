package regression_test

import (
	"testing"

	"lodepipe/stages/evaluate/evaluatetest"
)

func TestFrozenAnswers(t *testing.T) { evaluatetest.Check(t, "regression") }
