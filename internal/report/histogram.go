package report

// The plot's place in its drawing, in pixels.
const plotLeft, plotWidth, plotBottom, plotHeight = 20.0, 920.0, 190.0, 150.0

type plot struct {
	Histogram
	Bars  []bar
	MarkX float64
}

// bar is a bin's rectangle. Its tick lies at the bin's lower edge, or under the middle of a single value.
type bar struct {
	Bin
	X, Y, Width, Height, Middle, Tick float64
	// Broken says that it is too tall for the scale.
	Broken bool
}

func drawHistogram(h Histogram) plot {
	p, most, second := plot{Histogram: h}, 1.0, 0.0
	for _, bin := range h.Bins {
		count := float64(bin.Count)
		most, second = max(most, count), max(second, min(most, count))
	}
	// One huge bin would flatten the others.
	if second > 1 && most > 4*second {
		most = 1.4 * second
	}
	step := plotWidth / float64(len(h.Bins))
	for i, bin := range h.Bins {
		left := plotLeft + step*float64(i)
		// A bin that is not empty stays visible beside a huge one.
		height := min(max(plotHeight*float64(bin.Count)/most, 1.5), plotHeight)
		b := bar{bin, left + 1.5, plotBottom - height, step - 3, height, left + step/2, left, float64(bin.Count) > most}
		switch {
		case bin.Low == bin.High:
			if b.Tick = b.Middle; h.Mark == bin.Low {
				p.MarkX = left
			}
		case bin.Low <= h.Mark && h.Mark < bin.High:
			p.MarkX = left + step*(h.Mark-bin.Low)/(bin.High-bin.Low)
		}
		p.Bars = append(p.Bars, b)
	}
	return p
}
