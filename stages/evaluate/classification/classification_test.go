package classification_test

import (
	"testing"

	"lodepipe/stages/evaluate/evaluatetest"
)

func TestLabelMetricsEqualScikitLearn(t *testing.T) { evaluatetest.Check(t, "labels") }
