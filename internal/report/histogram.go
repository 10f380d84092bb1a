package report

import (
	"fmt"
	"math"
	"slices"
)

// The plot's place in its drawing, in pixels.
const plotLeft, plotWidth, plotBottom, plotHeight = 20.0, 920.0, 190.0, 150.0

// Up to labelledBins, every bar has its count and its edge written out.
const labelledBins = 26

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
	// Edge and Total are written under and over it, where there is room.
	Edge, Total string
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
	every, zero := 1+(len(h.Bins)-1)/labelledBins, slices.IndexFunc(h.Bins, func(b Bin) bool { return b.Low == 0 })
	for i, bin := range h.Bins {
		left := plotLeft + step*float64(i)
		// A bin that is not empty stays visible beside a huge one.
		height := min(max(plotHeight*float64(bin.Count)/most, 1.5), plotHeight)
		b := bar{bin, left + 1.5, plotBottom - height, step - 3, height, left + step/2, left, float64(bin.Count) > most, "", ""}
		if (i-zero)%every == 0 {
			b.Edge = bin.edge()
		}
		if every == 1 || b.Broken {
			b.Total = brief(bin.Count)
		}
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

// edge spells the lower edge as finely as the bin's width needs.
func (b Bin) edge() string {
	if b.Low == b.High {
		return fmt.Sprint("= ", b.Low)
	}
	unit := math.Pow10(int(math.Floor(math.Log10(b.High-b.Low) + 1e-6)))
	if math.Abs(math.Remainder((b.High-b.Low)/unit, 1)) > 1e-6 {
		unit /= 10
	}
	return scale{step: unit}.label(math.Round(b.Low/unit) * unit)
}
