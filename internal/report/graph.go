package report

import (
	"fmt"
	"slices"
)

// Sizes of the drawing of a job, in pixels.
const (
	boxWidth, boxHeight = 148, 68
	// A job with more layers than fit across the page runs down it.
	layersAcross = 5
	// A job with more stages has only its table.
	drawnStages = 60
)

// graph is the stages laid out in layers, each after its inputs.
type graph struct {
	Width, Height int
	Down          bool
	Boxes         []box
	Arrows        []arrow
}

type box struct {
	Stage
	X, Y int
	// Busy is the length of the bar that shows its share of the time.
	Busy float64
}

type arrow struct {
	Input
	Path string
	// X and Y place the label.
	X, Y int
}

// cell is a place in the grid. An arrow takes one in each layer that it crosses, so it passes behind no box.
type cell struct{ layer, lane int }

func drawGraph(stages []Stage) *graph {
	if len(stages) > drawnStages {
		return nil
	}
	cells, routes := place(stages)
	down := slices.ContainsFunc(cells, func(c cell) bool { return c.layer >= layersAcross })
	// ends gives the points where an arrow enters and leaves a cell.
	ends := func(c cell) (x, y int, in, out [2]int) {
		if down {
			x, y = 1+c.lane*(boxWidth+40), 1+c.layer*(boxHeight+48)
			return x, y, [2]int{x + boxWidth/2, y}, [2]int{x + boxWidth/2, y + boxHeight}
		}
		x, y = 1+c.layer*(boxWidth+92), 1+c.lane*(boxHeight+24)
		return x, y, [2]int{x, y + boxHeight/2}, [2]int{x + boxWidth, y + boxHeight/2}
	}
	g := &graph{Down: down}
	total := 1e-9
	for _, stage := range stages {
		total += stage.Elapsed.Seconds()
	}
	for i, stage := range stages {
		x, y, _, _ := ends(cells[i])
		g.Boxes = append(g.Boxes, box{stage, x, y, (boxWidth - 24) * stage.Elapsed.Seconds() / total})
		for j, input := range stage.Inputs {
			_, _, _, from := ends(cells[input.Stage])
			a := arrow{Input: input, Path: fmt.Sprintf("M%d %d", from[0], from[1])}
			for k, c := range append(routes[i][j], cells[i]) {
				x, y, in, out := ends(c)
				g.Width, g.Height = max(g.Width, x+boxWidth+1), max(g.Height, y+boxHeight+1)
				middle := [2]int{(from[0] + in[0]) / 2, (from[1] + in[1]) / 2}
				bends := [4]int{middle[0], from[1], middle[0], in[1]}
				if down {
					bends = [4]int{from[0], middle[1], in[0], middle[1]}
				}
				a.Path += fmt.Sprintf("C%d %d %d %d %d %d", bends[0], bends[1], bends[2], bends[3], in[0], in[1])
				if k == 0 {
					a.X, a.Y = middle[0], middle[1]
				}
				if from = out; c != cells[i] {
					a.Path += fmt.Sprintf("L%d %d", out[0], out[1])
					a.X, a.Y = x+boxWidth/2, y+boxHeight/2
				}
			}
			g.Arrows = append(g.Arrows, a)
		}
		g.Width, g.Height = max(g.Width, x+boxWidth+1), max(g.Height, y+boxHeight+1)
	}
	return g
}

// place gives each stage a cell, and each of its inputs the cells on the way there.
func place(stages []Stage) (cells []cell, routes [][][]cell) {
	taken := map[cell]bool{}
	take := func(c cell) cell {
		for taken[c] {
			c.lane++
		}
		taken[c] = true
		return c
	}
	for _, stage := range stages {
		var want cell
		for i, input := range stage.Inputs {
			from := cells[input.Stage]
			if want.layer = max(want.layer, from.layer+1); i == 0 {
				want.lane = from.lane
			}
		}
		ways := make([][]cell, len(stage.Inputs))
		for i, input := range stage.Inputs {
			for c := cells[input.Stage]; c.layer+1 < want.layer; {
				c = take(cell{c.layer + 1, c.lane})
				ways[i] = append(ways[i], c)
			}
		}
		cells, routes = append(cells, take(want)), append(routes, ways)
	}
	return cells, routes
}
