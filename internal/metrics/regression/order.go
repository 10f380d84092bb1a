package regression

// Median finds scikit-learn's weighted median among values that come in rising order.
type Median struct {
	// Value is the first value whose cumulative weight reaches half the total, if one is Found.
	Value float64
	// Even says that it only just does, so that the next value counts as much.
	Found, Even bool
}

// Add takes the next distinct value, with the weight up to and including it.
func (m *Median) Add(value, through, total float64) {
	if m.Even {
		m.Value, m.Even = (m.Value+value)/2, false
	} else if !m.Found && through >= total/2 {
		m.Value, m.Found, m.Even = value, true, through-total/2 <= epsilon
	}
}

// Gaps sums the pinball loss of the best constant, which is a quantile, over values that come in rising order.
// Each gap between values costs its length times the weight beyond it, so the quantile itself is never needed.
type Gaps struct {
	Any         bool
	First, Last float64
	// Rate is what a unit of the gap after Last costs.
	Rate, Loss float64
}

// Add takes the next distinct value, with the weight up to and including it.
func (g *Gaps) Add(alpha, value, through, total float64) {
	g.Join(Gaps{Any: true, First: value, Last: value, Rate: min((1-alpha)*through, alpha*(total-through))})
}

// Join takes the values that come next.
func (g *Gaps) Join(next Gaps) {
	if !g.Any {
		*g = next
	} else if next.Any {
		g.Loss, g.Last, g.Rate = g.Loss+g.Rate*(next.First-g.Last)+next.Loss, next.Last, next.Rate
	}
}
