package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// shapes are the kinds of vector that strain the bounds on integer sums.
var shapes = []func(random *rand.Rand, i int) float64{
	func(random *rand.Rand, _ int) float64 { return random.NormFloat64() },
	func(random *rand.Rand, _ int) float64 { return random.NormFloat64() * math.Exp(2*random.NormFloat64()) },
	func(*rand.Rand, int) float64 { return 3 },
	func(*rand.Rand, int) float64 { return -1e-3 },
	func(*rand.Rand, int) float64 { return 0 },
	func(_ *rand.Rand, i int) float64 { return float64(max(0, 2-i)) },
	func(_ *rand.Rand, i int) float64 { return float64(1 - i/2%2) },
	func(_ *rand.Rand, i int) float64 { return float64(1 - min(1, i/2%16)) },
}

func draw(random *rand.Rand, n int) []float32 {
	x, shape := make([]float32, n), shapes[random.IntN(len(shapes))]
	for i := range x {
		x[i] = float32(shape(random, i))
	}
	return x
}

func dot(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

func product(cpu *CPU, precision Precision, rows, columns [][]float32, part Part) (dst []float32, stride int) {
	var left Left
	var right Right
	left.Reset(cpu, precision, len(rows), len(rows[0]))
	whole := part.Row+part.Column+part.From == 0
	if right.Reset(cpu, precision, len(columns), len(rows[0]), 0); whole {
		right.ResetWeights(cpu, precision, len(columns), len(rows[0]))
	}
	for i, row := range rows {
		left.Set(i, row)
	}
	for i, column := range columns {
		right.Set(i, column, 1, column[0]*rows[0][0])
	}
	stride = Stride(part.Columns)
	dst = make([]float32, RoundUp(part.Rows, RowAlign)*stride)
	if whole {
		Apply(dst, stride, &left, &right, part.Rows)
	} else {
		Multiply(dst, stride, &left, &right, part)
	}
	return dst, stride
}

func TestProductsMatchFloat64AndTheirTwins(t *testing.T) {
	t.Log("kernels:", len(Available()), Available()[0].Name)
	random := rand.New(rand.NewPCG(1, 1))
	for round := range 26 {
		depth := Align * (1 + random.IntN(14))
		part := Part{Row: RowAlign * random.IntN(2), Rows: 1 + random.IntN(30), Column: Align * random.IntN(2), Columns: 1 + random.IntN(70)}
		if part.From = Align * random.IntN(depth/Align); round%2 == 0 {
			part.Row, part.Column, part.From = 0, 0, 0
		}
		part.Depth = depth - part.From
		rows, columns := make([][]float32, part.Row+part.Rows), make([][]float32, part.Column+part.Columns)
		for i := range rows {
			rows[i] = draw(random, depth)
		}
		for i := range columns {
			columns[i] = draw(random, depth)
		}
		for precision, tolerance := range map[Precision]float64{FP32: 1e-5, Int16: 5e-4, Int8: 5e-2} {
			twin, _ := product(plain, precision, rows, columns, part)
			for _, cpu := range Available() {
				got, stride := product(cpu, precision, rows, columns, part)
				for r, row := range rows[part.Row:] {
					for c, column := range columns[part.Column:] {
						bias := float64(column[0] * rows[0][0])
						want, size := dot(row[part.From:], column[part.From:])+bias, math.Sqrt(dot(row, row)*dot(column, column))
						value := float64(got[r*stride+c])
						// A step that differs in its last bit may round a value the other way.
						slack := 1e-6*math.Abs(bias) + 1e-12
						if !(math.Abs(value-want) <= tolerance*size+slack && math.Abs(value-float64(twin[r*stride+c])) <= tolerance*size/2+slack) {
							t.Fatalf("%s %v %+v: [%d, %d] is %g, its twin %g, want %g", cpu.Name, precision, part, r, c, value, twin[r*stride+c], want)
						}
					}
				}
			}
		}
		if cpus := tuned(); len(cpus) > 1 {
			for precision := range Int8 + 1 {
				a, stride := product(cpus[0], precision, rows, columns, part)
				b, _ := product(cpus[1], precision, rows, columns, part)
				for r := range part.Rows {
					if !slices.Equal(a[r*stride:][:part.Columns], b[r*stride:][:part.Columns]) {
						t.Fatalf("%v: %s and %s differ", precision, cpus[0].Name, cpus[1].Name)
					}
				}
			}
		}
	}
}

func TestSoftmaxTimesRows(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for _, n := range []int{1, 2, 15, 16, 33, 200, 5000} {
		const width = 32
		scores, values := draw(random, n), draw(random, n*width)
		weights, total := make([]float64, n), 0.0
		for i, score := range scores {
			weights[i] = math.Exp2(float64(score - slices.Max(scores)))
			total += weights[i]
		}
		_, largest := measure(values)
		for _, cpu := range Available() {
			for precision, tolerance := range map[Precision]float64{FP32: 1e-4, Int16: 2e-4 + 2e-6*float64(n)} {
				depth := RoundUp(n, cpu.Panel)
				var left Left
				var right Right
				left.Reset(cpu, precision, 1, depth)
				left.SetSoftmax(0, append(slices.Clone(scores), slices.Repeat([]float32{-1e30}, depth-n)...))
				right.Reset(cpu, precision, width, depth, 0)
				right.SetRows(values, width, n)
				got := make([]float32, RowAlign*width)
				Multiply(got, width, &left, &right, Part{Rows: 1, Columns: width, Depth: depth})
				for c := range width {
					want := 0.0
					for i, weight := range weights {
						want += weight / total * float64(values[i*width+c])
					}
					if !(math.Abs(float64(got[c])-want) <= tolerance*float64(largest)) {
						t.Fatalf("%s %v, %d rows: column %d is %g, want %g", cpu.Name, precision, n, c, got[c], want)
					}
				}
			}
		}
	}
}

func TestRowKernelsMatchTheirTwins(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 300 {
		n := 16 * (1 + random.IntN(12))
		x, y, z, groups := draw(random, n), draw(random, n), draw(random, n), draw(random, groupValues*(1+random.IntN(3)))
		// Each gives floats that must be close, and words that must be equal.
		for name, run := range map[string]func(k rowKernels, x []float32) ([]float32, []uint32){
			"measure": func(k rowKernels, x []float32) ([]float32, []uint32) {
				squares, largest := k.measure(x)
				return []float32{squares}, []uint32{math.Float32bits(largest)}
			},
			"addMoments": func(k rowKernels, x []float32) ([]float32, []uint32) {
				sum, squares := k.addMoments(x, y)
				return append(x, sum/float32(n), float32(math.Sqrt(float64(squares)))), nil
			},
			"normalize": func(k rowKernels, x []float32) ([]float32, []uint32) { k.normalize(x, y, z, 0.5, 3); return x, nil },
			"gelu":      func(k rowKernels, x []float32) ([]float32, []uint32) { k.gelu(x); return append(x, 0.1), nil },
			"exponentiate": func(k rowKernels, x []float32) ([]float32, []uint32) {
				return append(x, k.exponentiate(x)/float32(n)), nil
			},
			"toInt16": func(k rowKernels, x []float32) ([]float32, []uint32) {
				words := make([]uint32, n/2)
				k.toInt16(words, x, 1000)
				return nil, append(words, k.pairProducts(words))
			},
			"interleave": func(k rowKernels, x []float32) ([]float32, []uint32) {
				words := make([]uint32, n)
				_, largest := measure(slices.Concat(x, y, []float32{1}))
				k.interleave(words, x, y, 8000/largest, -100/largest)
				return nil, words
			},
			"toInt8": func(k rowKernels, _ []float32) ([]float32, []uint32) {
				steps, words := make([]float32, len(groups)/groupValues), make([]uint32, Int8.words(len(groups)))
				k.groupSteps(steps, groups, 0.01, 0.03, 1e-9)
				k.toInt8(words, groups, []float32{0.02, 0.5, 1})
				return steps, words
			},
		} {
			want, wantWords := run(plain.rowKernels, slices.Clone(x))
			_, size := measure(want)
			for _, cpu := range tuned() {
				got, gotWords := run(cpu.rowKernels, slices.Clone(x))
				near := func(a, b float32) bool { return math.Abs(float64(a-b)) <= 1e-5*float64(size) }
				if !slices.EqualFunc(got, want, near) || !slices.Equal(gotWords, wantWords) {
					t.Fatalf("%s %s(%v) = %v %x, want %v %x", cpu.Name, name, x, got, gotWords, want, wantWords)
				}
			}
		}
	}
}

func BenchmarkMultiply(b *testing.B) {
	for precision := range Int8 + 1 {
		for _, size := range [][3]int{{96, 384, 1536}, {96, 3072, 768}} {
			b.Run(fmt.Sprint(precision, size), func(b *testing.B) {
				var left Left
				var right Right
				left.Reset(Available()[0], precision, size[0], size[1])
				right.ResetWeights(Available()[0], precision, size[2], size[1])
				random := rand.New(rand.NewPCG(4, 4))
				for i := range size[2] {
					left.Set(i%size[0], draw(random, size[1]))
					right.Set(i, draw(random, size[1]), 1, 0)
				}
				dst := Grow[float32](nil, size[0]*Stride(size[2]))
				for b.Loop() {
					Apply(dst, Stride(size[2]), &left, &right, size[0])
				}
				b.ReportMetric(2*float64(size[0]*size[1]*size[2]*b.N)/float64(b.Elapsed()), "GOP/s")
			})
		}
	}
}
