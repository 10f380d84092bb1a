package kernel

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestDistancesAndTheirSums(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, depth := range []int{1, 2, 7, 33} {
		points, blocks := make([][]float64, 2*TilePoints), make([]float64, 2*TilePoints*depth)
		for i := range points {
			for range depth {
				points[i] = append(points[i], 1000+random.NormFloat64()*math.Pow(10, -float64(i%9)))
			}
			SetPoint(blocks, i, points[i])
		}
		for _, cpu := range Available() {
			var tile, flipped Tile
			var sums, wantSums [TilePoints]float64
			root := depth != 2
			cpu.Distances(&tile, &flipped, blocks[:len(blocks)/2], blocks[len(blocks)/2:], root)
			for at, got := range tile {
				i, j, want := at/TilePoints, at%TilePoints, 0.0
				for k, x := range points[i] {
					gap := x - points[TilePoints+j][k]
					want = math.FMA(gap, gap, want)
				}
				if root {
					want = math.Sqrt(want)
				}
				if got != want || flipped[j*TilePoints+i] != want {
					t.Fatalf("%s, depth %d: the distance of %d and %d is %v, want %v", cpu.Name, depth, i, j, got, want)
				}
				wantSums[j] += want
			}
			cpu.AddRows(&sums, tile[:TilePoints])
			if cpu.AddRows(&sums, tile[TilePoints:]); sums != wantSums {
				t.Errorf("%s, depth %d: the sums are %v, want %v", cpu.Name, depth, sums, wantSums)
			}
		}
	}
}

func BenchmarkDistances(b *testing.B) {
	var tile, flipped Tile
	x, y, cpu := make([]float64, 384*TilePoints), make([]float64, 384*TilePoints), Available()[0]
	for b.Loop() {
		cpu.Distances(&tile, &flipped, x, y, true)
	}
}
