package nearest

import (
	"context"
	"slices"

	"lodepipe/internal/kernel"
	"lodepipe/internal/workers"
)

// fewPairs are scored in less time than it takes to pack them.
const fewPairs = 16

// Block holds points, its columns, and finds those that match other points, the rows. Two vectors match
// if their cosine reaches the threshold, and two codes if that of their vectors could. One goroutine uses it at a time.
type Block struct {
	cpu       *kernel.CPU
	pool      *workers.Pool
	threshold float64
	columns   []Point
	// closed marks the columns that no further row can match.
	closed []bool

	// Columns are packed once enough rows come. A column's bias lifts any product that matches to 0, but for the row's rounding.
	packed bool
	depth  int
	right  kernel.Right
	biases []float32
	// rounding is the most by which packing moved a column.
	rounding float64
	seats    []sweeper
	direct   sweeper
}

// sweeper is one seat's room.
type sweeper struct {
	Scorer
	left                kernel.Left
	right               *kernel.Right
	bias, product, line []float32
}

// sweep is a range of rows that meets the columns from one on.
type sweep struct {
	rows             []Point
	start, end, from int
	// earlier says that the rows are the columns, and that each meets only those before it. Otherwise they end at to.
	earlier bool
	to      int
	// skip says that no pair of a tile matters.
	skip func(start, end, from, to int) bool
	// visit gets every pair that may match, and returns false if the row needs no more.
	// A row's columns come in order, as do the rows that one seat brings to a column.
	visit func(s *Scorer, row, column int) bool
}

// NewBlock returns an empty block.
func NewBlock(cpu *kernel.CPU, pool *workers.Pool, threshold float64) *Block {
	return &Block{cpu: cpu, pool: pool, threshold: threshold, seats: make([]sweeper, pool.Size())}
}

// Hold replaces the columns, which have the length of every row.
func (b *Block) Hold(columns []Point) {
	b.columns, b.packed, b.closed = columns, false, append(b.closed[:0], make([]bool, len(columns))...)
}

func (b *Block) match(s *Scorer, row *Point, column int) (score float64, matches bool) {
	score = s.Cosine(row, &b.columns[column])
	return score, score >= loosened(b.threshold, row.Blur+b.columns[column].Blur)
}

// pack bounds the rounding as scanner.setBiases does.
func (b *Block) pack() {
	b.packed, b.depth, b.biases = true, kernel.RoundUp(b.columns[0].Len(), kernel.Align), b.biases[:0]
	b.right.ResetWeights(b.cpu, kernel.Int8, len(b.columns), b.depth)
	line := make([]float32, b.depth)
	b.rounding = 0
	for i := range b.columns {
		scale := b.columns[i].Load(b.cpu, line)
		b.right.Set(i, line, scale, 0)
		rounding := b.right.RoundingBound() * float64(scale)
		b.rounding = max(b.rounding, rounding)
		b.biases = append(b.biases, float32(rounding+float64(b.depth)/(1<<21)-loosened(b.threshold, b.columns[i].Blur)))
	}
	for i := range b.seats {
		b.seats[i].right = nil
	}
}

// run carries out a sweep on every seat, or on one.
func (b *Block) run(ctx context.Context, w sweep, parallel bool) error {
	if w.earlier {
		w.to = w.end - 1
	}
	if (w.end-w.start)*(w.to-w.from) <= fewPairs {
		b.visitAll(&b.direct, w)
		return nil
	}
	if !b.packed && b.cpu.Tuned() {
		b.pack()
	}
	step := w.end - w.start
	if parallel {
		step = tileRows
	}
	return b.pool.Each(ctx, (w.end-w.start+step-1)/step, func(seat, i int) error {
		tile, end := w, min(w.end, w.start+(i+1)*step)
		for tile.start += i * step; tile.start < end; tile.start = tile.end {
			if tile.end = min(end, tile.start+tileRows); w.earlier {
				tile.to = tile.end - 1
			}
			if b.packed {
				b.sweepTile(&b.seats[seat], tile)
			} else {
				b.visitAll(&b.seats[seat], tile)
			}
		}
		return nil
	})
}

func (b *Block) visitAll(s *sweeper, w sweep) {
	for row := w.start; row < w.end; row++ {
		for column := w.from; column < w.to && (!w.earlier || column < row); column++ {
			if !w.visit(&s.Scorer, row, column) {
				break
			}
		}
	}
}

// load packs a tile's rows, and returns the most by which their rounding and blur can lower a product.
func (b *Block) load(s *sweeper, rows []Point) float32 {
	if s.right == nil {
		s.right, s.bias = b.right.Fork()
		s.product, s.line = kernel.Grow(s.product, tileRows*stride), make([]float32, b.depth)
		s.left.Reset(b.cpu, kernel.Int8, tileRows, b.depth)
	}
	var most float64
	for i := range rows {
		scale := rows[i].Load(b.cpu, s.line)
		s.left.Set(i, s.line)
		most = max(most, s.left.Scale(i, scale)*(1+b.rounding)+rows[i].Blur)
	}
	return float32(most)
}

func (b *Block) sweepTile(s *sweeper, w sweep) {
	var done [tileRows]bool
	var lift float32
	rows := w.rows[w.start:w.end]
	for from := w.from; from < w.to && slices.Contains(done[:len(rows)], false); from += tileQueries {
		to := min(w.to, from+tileQueries)
		if w.skip(w.start, w.end, from, to) {
			continue
		}
		if lift == 0 {
			lift = b.load(s, rows)
		}
		for i := from; i < to; i++ {
			s.bias[i] = b.biases[i] + lift
		}
		kernel.Multiply(s.product, stride, &s.left, s.right, kernel.Part{Rows: len(rows), Column: from, Columns: to - from, Depth: b.depth})
		for i := range rows {
			product, width := s.product[i*stride:][:tileQueries], to-from
			if w.earlier {
				width = min(width, w.start+i-from)
			}
			for first := 0; first < width && !done[i]; first += run {
				if allNegative(product[first:]) {
					continue
				}
				for j := first; j < min(first+run, width) && !done[i]; j++ {
					done[i] = product[j] >= 0 && !w.visit(&s.Scorer, w.start+i, from+j)
				}
			}
		}
	}
}
