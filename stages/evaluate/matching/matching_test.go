package matching_test

import (
	"testing"

	"lodepipe/stages/evaluate/evaluatetest"
)

func TestFrozen(t *testing.T) { evaluatetest.Check(t, "matching") }
