package ranking_test

import (
	"testing"

	"lodepipe/stages/evaluate/evaluatetest"
)

func TestMatchesPython(t *testing.T) { evaluatetest.Check(t, "ranking") }
