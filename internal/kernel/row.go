package kernel

import "math"

// Finite reports whether every value is finite, and small enough to square.
func (c *CPU) Finite(x []float32) bool {
	whole := len(x) &^ 15
	head, _ := c.measure(x[:whole])
	tail, _ := measure(x[whole:])
	return head+tail <= math.MaxFloat32
}

// The slices below have a length that is a multiple of 16.

// Add adds y to x.
func (c *CPU) Add(x, y []float32) { c.addMoments(x, y[:len(x)]) }

// GELU applies the exact form, with the error function, in place.
func (c *CPU) GELU(x []float32) { c.gelu(x) }

// LayerNorm is the parameters of a layer normalization over the first Width
// values of a row. Past those, rows, gains and biases hold zeros.
type LayerNorm struct {
	Gain, Bias []float32
	Width      int
	Epsilon    float64
}

// AddNorm adds y to x and normalizes it.
func (c *CPU) AddNorm(x, y []float32, norm *LayerNorm) {
	sum, squares := c.addMoments(x, y[:len(x)])
	mean := float64(sum) / float64(norm.Width)
	variance := max(0, float64(squares)/float64(norm.Width)-mean*mean)
	c.normalize(x, norm.Gain[:len(x)], norm.Bias[:len(x)], float32(mean), float32(1/math.Sqrt(variance+norm.Epsilon)))
}
