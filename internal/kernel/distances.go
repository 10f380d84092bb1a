package kernel

import "math"

// TilePoints is how many points a block holds.
const TilePoints = 64

// Tile has a row for each point of one block, and a column for each of another.
type Tile = [TilePoints * TilePoints]float64

// SetPoint puts a point in a block of TilePoints*len(x) values, where each four points lie coordinate by coordinate.
func SetPoint(block []float64, point int, x []float64) {
	panel := block[point/4*4*len(x)+point%4:]
	for k, value := range x {
		panel[4*k] = value
	}
}

// Distances gives the squared distances between two blocks, or with root the distances, and their transpose. It sums
// squared differences, so close points lose no precision, and exchanging the blocks changes no bit.
func (c *CPU) Distances(tile, flipped *Tile, a, b []float64, root bool) {
	c.distances(tile, flipped, a, b[:len(a)], root)
}

// AddRows adds one or more rows of a tile to sums, in order.
func (c *CPU) AddRows(sums *[TilePoints]float64, rows []float64) { c.addRows(sums, rows) }

func distances(tile, flipped *Tile, a, b []float64, root bool) {
	panel := 4 * len(a) / TilePoints
	for i := range TilePoints {
		x := a[i/4*panel+i%4:]
		for j := 0; j < TilePoints; j += 4 {
			var s0, s1, s2, s3 float64
			for k, y := 0, b[j/4*panel:]; k < panel; k += 4 {
				g0, g1, g2, g3 := x[k]-y[k], x[k]-y[k+1], x[k]-y[k+2], x[k]-y[k+3]
				s0, s1, s2, s3 = math.FMA(g0, g0, s0), math.FMA(g1, g1, s1), math.FMA(g2, g2, s2), math.FMA(g3, g3, s3)
			}
			for lane, sum := range [...]float64{s0, s1, s2, s3} {
				if root {
					sum = math.Sqrt(sum)
				}
				tile[i*TilePoints+j+lane], flipped[(j+lane)*TilePoints+i] = sum, sum
			}
		}
	}
}

func addRows(sums *[TilePoints]float64, rows []float64) {
	for i, value := range rows {
		sums[i%TilePoints] += value
	}
}
