package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/width"
)

const (
	heatWidth = 1000.0
	// A heatmap with more than wholeLabels on a side shows only partLabels of them.
	wholeLabels, partLabels = 80, 40
	// letterWidth is a generous mean, as a share of the font's size.
	letterWidth = 0.56
)

// entry is a count that is not zero.
type entry struct {
	row, column int
	// share is the count's part of its row.
	count, share float64
	mistake      bool
}

// entries lists the counts by row. Only a matrix with the same labels on both sides has mistakes.
func (h *Heatmap) entries() (entries []entry) {
	square := slices.Equal(h.Rows, h.Columns)
	for row, counts := range h.Counts {
		var total float64
		for _, count := range counts {
			total += math.Abs(count)
		}
		for column, count := range counts {
			if count != 0 {
				entries = append(entries, entry{row, column, count, math.Abs(count) / total, square && row != column})
			}
		}
	}
	return entries
}

// notable puts the mistakes first, and the largest first among those.
func (h *Heatmap) notable() []entry {
	entries := h.entries()
	slices.SortStableFunc(entries, func(a, b entry) int {
		if a.mistake == b.mistake {
			return cmp.Compare(b.count, a.count)
		} else if a.mistake {
			return -1
		}
		return 1
	})
	return entries
}

// shown picks the rows and columns to draw: all, or those of the most notable counts.
func (h *Heatmap) shown() (rows, columns []int) {
	inRows, inColumns := map[int]bool{}, map[int]bool{}
	if slices.Equal(h.Rows, h.Columns) {
		inColumns = inRows
	}
	if max(len(h.Rows), len(h.Columns)) <= wholeLabels {
		for row := range h.Rows {
			inRows[row] = true
		}
		for column := range h.Columns {
			inColumns[column] = true
		}
	}
	for _, e := range h.notable() {
		if max(len(inRows), len(inColumns)) < partLabels {
			inRows[e.row], inColumns[e.column] = true, true
		}
	}
	return slices.Sorted(maps.Keys(inRows)), slices.Sorted(maps.Keys(inColumns))
}

// grid is a heatmap in pixels from the top left of its squares.
type grid struct {
	*Heatmap
	// Left and Top are the room for the labels, and Wide and High the size of all the squares.
	Left, Top, Wide, High     float64
	SquareWidth, SquareHeight float64
	RowFont, ColumnFont       float64
	// Turned says that the columns' labels run upwards.
	Turned, Mistakes        bool
	RowLabels, ColumnLabels []gridLabel
	Squares                 []square
	Rules, Caption          string
}

type gridLabel struct {
	At          float64
	Short, Name string
}

type square struct {
	X, Y, Opacity, Font float64
	Count, Title        string
	Mistake             bool
}

func drawHeatmap(h *Heatmap) grid {
	rows, columns := h.shown()
	g := grid{Heatmap: h, SquareHeight: clamp(640/float64(len(rows)), 12, 40)}
	g.RowFont = min(g.SquareHeight-2, 13)
	g.Left = 34 + min(widest(h.Rows, rows)*g.RowFont, 226)
	g.SquareWidth = min((heatWidth-g.Left-2)/float64(len(columns)), 1.8*g.SquareHeight)
	g.ColumnFont = min(g.SquareWidth-0.5, g.RowFont)
	g.Wide, g.High = g.SquareWidth*float64(len(columns)), g.SquareHeight*float64(len(rows))
	room := min(widest(h.Columns, columns)*g.ColumnFont, 210)
	if g.Top, g.Turned = 46, room > g.SquareWidth-4; g.Turned {
		g.Top = 32 + room
	}
	g.RowLabels = placeLabels(h.Rows, rows, g.SquareHeight, (g.Left-34)/g.RowFont)
	g.ColumnLabels = placeLabels(h.Columns, columns, g.SquareWidth, room/g.ColumnFont)
	// In a large grid a rule after every fifth label leads the eye.
	var rules strings.Builder
	every := 1 + 4*min(max(len(rows), len(columns))/21, 1)
	for i := every; i < len(rows); i += every {
		fmt.Fprintf(&rules, "M0 %sH%s", px(g.SquareHeight*float64(i)), px(g.Wide))
	}
	for i := every; i < len(columns); i += every {
		fmt.Fprintf(&rules, "M%s 0V%s", px(g.SquareWidth*float64(i)), px(g.High))
	}
	g.Rules = rules.String()
	for _, e := range h.entries() {
		y, hasRow := slices.BinarySearch(rows, e.row)
		x, hasColumn := slices.BinarySearch(columns, e.column)
		if hasRow && hasColumn {
			g.Squares, g.Mistakes = append(g.Squares, g.square(e, x, y)), g.Mistakes || e.mistake
		}
	}
	if len(rows) < len(h.Rows) || len(columns) < len(h.Columns) {
		g.Caption = fmt.Sprintf("Only %d of the %s rows and %d of the %s columns are drawn: those with the largest confusions.",
			len(rows), humanize.Comma(int64(len(h.Rows))), len(columns), humanize.Comma(int64(len(h.Columns))))
	}
	return g
}

func (g *grid) square(e entry, x, y int) square {
	exact := spell(Weight(e.count)).Text
	s := square{
		X: g.SquareWidth * float64(x), Y: g.SquareHeight * float64(y), Count: briefWeight(e.count), Mistake: e.mistake,
		// The root keeps a rare mistake visible.
		Opacity: 0.08 + 0.92*math.Sqrt(e.share),
		Title:   fmt.Sprintf("%s → %s: %s (%s of the row)", g.Rows[e.row], g.Columns[e.column], exact, Percent(Share(e.share))),
	}
	fit := func(text string) float64 { return min(g.ColumnFont, (g.SquareWidth-0.5)/(0.6*float64(len(text)))) }
	if fit(exact) == g.ColumnFont {
		s.Count = exact
	}
	if s.Font = fit(s.Count); s.Font < 6.5 {
		s.Count = ""
	}
	return s
}

func placeLabels(names []string, shown []int, step, room float64) (labels []gridLabel) {
	for i, at := range shown {
		// Long names tend to share their start or their end, so the cut is in the middle.
		name := visible(names[at])
		short := name
		for keep := int(room / letterWidth); textWidth(short) > room+1e-9 && keep > 0; keep-- {
			short = head(name, keep-keep/2) + "…" + tail(name, keep/2)
		}
		labels = append(labels, gridLabel{step * (float64(i) + 0.5), short, name})
	}
	return labels
}

func widest(names []string, shown []int) (most float64) {
	for _, at := range shown {
		most = max(most, textWidth(visible(names[at])))
	}
	return most
}

// textWidth estimates a width as a multiple of the font's size.
func textWidth(text string) (total float64) {
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth || r == '…':
			total++
		case 'A' <= r && r <= 'Z':
			total += 0.7
		default:
			total += letterWidth
		}
	}
	return total
}
