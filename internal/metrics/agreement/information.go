package agreement

import "math"

func (s Sizes) entropy() (entropy float64) {
	_, rows, _ := s.totals()
	for _, size := range s.sorted() {
		entropy += float64(size*s[size]) / float64(rows) * math.Log1p(float64(rows-size)/float64(size))
	}
	return entropy
}

// MutualInfo is mutual_info_score.
func (t Table) MutualInfo() float64 {
	classes, clusters := t.Classes.entropy(), t.Clusters.entropy()
	// The difference is exactly 0 if one partition refines the other.
	return max(0, min(classes, clusters)-(t.Cells.entropy()-max(classes, clusters)))
}

// VMeasure is homogeneity_completeness_v_measure.
func (t Table) VMeasure(beta float64) (homogeneity, completeness, v float64) {
	share := func(of Sizes) float64 {
		if entropy := of.entropy(); entropy > 0 {
			return t.MutualInfo() / entropy
		}
		return 1
	}
	homogeneity, completeness = share(t.Classes), share(t.Clusters)
	if divisor := beta*homogeneity + completeness; divisor > 0 {
		v = (1 + beta) * homogeneity * completeness / divisor
	}
	return homogeneity, completeness, v
}

// normalizer averages the two entropies: arithmetically, unless method is min, max or geometric.
func (t Table) normalizer(method string) float64 {
	a, b := t.Classes.entropy(), t.Clusters.entropy()
	switch {
	case method == "min" || a == b:
		return min(a, b)
	case method == "max":
		return max(a, b)
	case method == "geometric":
		return math.Sqrt(a * b)
	}
	return (a + b) / 2
}

// NormalizedMutualInfo is normalized_mutual_info_score.
func (t Table) NormalizedMutualInfo(method string) float64 { return t.normalized(method, 0) }

// AdjustedMutualInfo is adjusted_mutual_info_score.
func (t Table) AdjustedMutualInfo(method string) float64 {
	return t.normalized(method, t.expectedMutualInfo())
}

func (t Table) normalized(method string, chance float64) float64 {
	classes, _, _ := t.Classes.totals()
	clusters, _, _ := t.Clusters.totals()
	switch normalizer := t.normalizer(method); {
	case classes <= 1 && clusters <= 1:
		return 1
	case classes == 1 || clusters == 1:
		return 0
	case normalizer == chance:
		return 1
	default:
		return (t.MutualInfo() - chance) / (normalizer - chance)
	}
}

func (t Table) expectedMutualInfo() (expected float64) {
	classes, rows, _ := t.Classes.totals()
	if clusters, _, _ := t.Clusters.totals(); max(classes, clusters) == rows {
		// With each row on its own, every shuffle gives the same information.
		return t.MutualInfo()
	}
	clusterSizes := t.Clusters.sorted()
	for _, a := range t.Classes.sorted() {
		var sum float64
		for _, b := range clusterSizes {
			sum += float64(t.Clusters[b]) * expectedCell(float64(a), float64(b), float64(rows))
		}
		expected += float64(t.Classes[a]) * sum
	}
	return expected
}

// expectedCell is the mean information of the overlap of a rows and b rows among n. It walks the hypergeometric law
// outwards from its mode by ratios, since differences of log-factorials lose a digit for each tenfold of n.
func expectedCell(a, b, n float64) float64 {
	const negligible = 1e-30
	var mass, sum float64
	add := func(overlap, weight float64) {
		if mass += weight; overlap > 0 {
			sum += weight * overlap * math.Log(n*overlap/(a*b))
		}
	}
	rise := func(k float64) float64 { return (a - k) * (b - k) / ((k + 1) * (n - a - b + k + 1)) }
	least, most := max(0, a+b-n), min(a, b)
	mode := min(max(math.Floor((a+1)*(b+1)/(n+2)), least), most)
	for k, weight := mode, 1.0; k <= most && weight > negligible; k, weight = k+1, weight*rise(k) {
		add(k, weight)
	}
	for k, weight := mode-1, 1.0; k >= least && weight > negligible; k-- {
		weight /= rise(k)
		add(k, weight)
	}
	return sum / mass / n
}
