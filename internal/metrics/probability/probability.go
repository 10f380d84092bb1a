// Package probability judges one row's scores, one for each class, against its true class, as scikit-learn does.
package probability

import "math"

// LogLoss clips the true class's probability to within epsilon of 0 and 1.
func LogLoss(scores []float64, class int, epsilon float64) float64 {
	return -math.Log(min(max(scores[class], epsilon), 1-epsilon))
}

// Brier is the squared distance from certainty of the true class.
func Brier(scores []float64, class int) (sum float64) {
	for i, score := range scores {
		if i == class {
			score--
		}
		sum += score * score
	}
	return sum
}

// Hinge is Crammer and Singer's loss.
func Hinge(scores []float64, class int) float64 {
	rival := math.Inf(-1)
	for i, score := range scores {
		if i != class && score > rival {
			rival = score
		}
	}
	return max(0, 1-(scores[class]-rival))
}

// Ahead counts the classes that outrank the true one. Of equal scores, the later class is ahead.
func Ahead(scores []float64, class int) (ahead int) {
	for i, score := range scores {
		if score > scores[class] || score == scores[class] && i > class {
			ahead++
		}
	}
	return ahead
}
