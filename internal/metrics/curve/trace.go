package curve

import "math"

// Kind is a curve over thresholds.
type Kind int

// The curves. ROC has the false and true positive rates, PrecisionRecall has recall
// and precision, and DET has the false positive and false negative rates.
const (
	ROC Kind = iota
	PrecisionRecall
	DET
)

func share(part, whole float64) float64 {
	if whole <= 0 {
		return math.NaN()
	}
	return part / whole
}

func (t Totals) rates(kind Kind, s Step) (x, y float64) {
	switch {
	case kind == ROC:
		return share(s.FP, t.Negatives), share(s.TP, t.Positives)
	case kind == DET:
		return share(s.FP, t.Negatives), share(t.Positives-s.TP, t.Positives)
	case t.Positives == 0:
		return 1, s.precision()
	}
	return s.TP / t.Positives, s.precision()
}

// Tracer turns all the steps of one curve into its points. Steps come in the order of the
// points: by falling threshold for ROC, and by rising threshold for the others.
type Tracer struct {
	Kind Kind
	Totals
	DropIntermediate bool
	// Point takes each point. The last of a precision-recall curve has NaN for a threshold.
	Point func(x, y, threshold float64)

	previous, current Step
	steps             int
}

var origin = Step{Threshold: math.Inf(1)}

func (t *Tracer) give(s Step) {
	x, y := t.rates(t.Kind, s)
	t.Point(x, y, s.Threshold)
}

// Add takes the next step.
func (t *Tracer) Add(next Step) {
	if t.steps == 0 && t.Kind == ROC {
		t.give(origin)
	}
	if t.steps > 0 && t.keeps(next) {
		t.give(t.current)
	}
	t.previous, t.current, t.steps = t.current, next, t.steps+1
}

func (t *Tracer) keeps(next Step) bool {
	before, s := t.previous, t.current
	switch {
	case t.Kind == DET && (next.TP == t.Positives || t.steps > 1 && before.FP == 0):
		return false
	case t.steps == 1 || !t.DropIntermediate:
		return true
	case t.Kind == ROC:
		return next.FP-s.FP != s.FP-before.FP || next.TP-s.TP != s.TP-before.TP
	}
	return next.TP != s.TP || s.TP != before.TP
}

// End follows the last step.
func (t *Tracer) End() {
	if t.Kind == DET {
		t.Add(origin)
	}
	if t.Kind != DET || t.previous.FP != 0 {
		t.give(t.current)
	}
	if t.Kind == PrecisionRecall {
		t.Point(0, 1, math.NaN())
	}
}
