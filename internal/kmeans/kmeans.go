// Package kmeans divides the directions of vectors into partitions, by spherical k-means on 8-bit codes.
//
// A point's partitions depend only on it and the centroids, and the centroids only on the sample and its order.
package kmeans

import (
	"context"
	"math"
	"math/rand/v2"

	"lodepipe/internal/kernel"
	"lodepipe/internal/nearest"
	"lodepipe/internal/workers"
)

// Partitions need only be compact and of like sizes, which a few rounds achieve.
const rounds = 4

// A tile of points meets this many centroids at a time, so that their product stays in cache.
const tileRows, tileColumns, stride = 96, 128, tileColumns + 16

// Probe is a partition, and the approximate cosine of a point to its centroid.
type Probe struct {
	Partition int
	Cosine    float32
}

// Centroids finds the partitions of points.
type Centroids struct {
	cpu          *kernel.CPU
	count, depth int
	right        kernel.Right
}

// New packs at least one centroid.
func New(cpu *kernel.CPU, centroids []nearest.Point) *Centroids {
	c := &Centroids{cpu: cpu, count: len(centroids), depth: kernel.RoundUp(centroids[0].Len(), kernel.Align)}
	c.right.ResetWeights(cpu, kernel.Int8, c.count, c.depth)
	line := make([]float32, c.depth)
	for i := range centroids {
		scale := centroids[i].Load(cpu, line)
		c.right.Set(i, line, scale, 0)
	}
	return c
}

// Nearest gives each point's n nearest partitions in turn, the nearest first. With too few partitions, the rest have a cosine of -Inf.
func (c *Centroids) Nearest(ctx context.Context, pool *workers.Pool, points []nearest.Point, n int) ([]Probe, error) {
	const share = 8 * tileRows
	probes := make([]Probe, n*len(points))
	for i := range probes {
		probes[i].Cosine = float32(math.Inf(-1))
	}
	return probes, pool.Each(ctx, (len(points)+share-1)/share, func(_, part int) error {
		var left kernel.Left
		left.Reset(c.cpu, kernel.Int8, tileRows, c.depth)
		line, product := make([]float32, c.depth), kernel.Grow[float32](nil, tileRows*stride)
		for start := part * share; start < min(len(points), (part+1)*share); start += tileRows {
			rows := min(tileRows, len(points)-start)
			for i := range rows {
				scale := points[start+i].Load(c.cpu, line)
				left.Set(i, line)
				left.Scale(i, scale)
			}
			for from := 0; from < c.count; from += tileColumns {
				columns := min(tileColumns, c.count-from)
				kernel.Multiply(product, stride, &left, &c.right, kernel.Part{Rows: rows, Column: from, Columns: columns, Depth: c.depth})
				for i := range rows {
					admit(probes[(start+i)*n:][:n], product[i*stride:][:columns], from)
				}
			}
		}
		return nil
	})
}

// admit keeps the best of the partitions from one on. Ties go to the earlier.
func admit(best []Probe, cosines []float32, from int) {
	floor := best[len(best)-1].Cosine
	for i, cosine := range cosines {
		if cosine <= floor {
			continue
		}
		at := len(best) - 1
		for ; at > 0 && best[at-1].Cosine < cosine; at-- {
			best[at] = best[at-1]
		}
		best[at] = Probe{from + i, cosine}
		floor = best[len(best)-1].Cosine
	}
}

// Train returns from 1 to k centroids for a sample of at least one code. Those that attract no point are dropped.
func Train(ctx context.Context, cpu *kernel.CPU, pool *workers.Pool, sample []nearest.Point, k int) ([]nearest.Point, error) {
	var centroids []nearest.Point
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(len(sample))[:min(k, len(sample))] {
		centroids = append(centroids, sample[i])
	}
	sum := make([]float32, sample[0].Len())
	for range rounds {
		homes, err := New(cpu, centroids).Nearest(ctx, pool, sample, 1)
		if err != nil {
			return nil, err
		}
		members := make([][]int, len(centroids))
		for i, home := range homes {
			members[home.Partition] = append(members[home.Partition], i)
		}
		centroids = nil
		for _, list := range members {
			if len(list) > 0 {
				centroids = append(centroids, mean(sample, list, sum))
			}
		}
	}
	return centroids, nil
}

// mean is the code of the members' sum or, if they cancel out, the first of them.
func mean(sample []nearest.Point, members []int, sum []float32) nearest.Point {
	clear(sum)
	for _, member := range members {
		for i, v := range sample[member].Code {
			sum[i] += float32(v)
		}
	}
	code := make([]int8, len(sum))
	if nearest.Encode(code, nearest.Vector{Narrow: sum}) == 0 {
		return sample[members[0]]
	}
	return nearest.Point{Code: code}
}
