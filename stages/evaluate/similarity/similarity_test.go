package similarity_test

import (
	"testing"

	"lodepipe/stages/evaluate/evaluatetest"
)

func TestFrozenAnswers(t *testing.T) { evaluatetest.Check(t, "similarity") }
