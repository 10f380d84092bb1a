package scores_test

import (
	"testing"

	"lodepipe/stages/evaluate/evaluatetest"
)

func TestScoreMetricsEqualScikitLearn(t *testing.T) { evaluatetest.Check(t, "scores") }
