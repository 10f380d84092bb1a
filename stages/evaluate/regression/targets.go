package regression

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"lodepipe/columnar"
	losses "lodepipe/internal/metrics/regression"
	"lodepipe/stages"
	"lodepipe/stages/evaluate/study"
)

// targets are the columns of the outputs. Each side is a column for each output, or one column of lists.
type targets struct {
	truth []string
	// predictions has the columns of each run.
	predictions [][]string
	// With a truthListed, the number of outputs is only known from the rows.
	truthListed, anyListed bool
}

var numberOrList = stages.Accepts{Name: "a number or a list of numbers", Fits: func(t arrow.DataType) bool {
	if list, ok := t.(arrow.ListLikeType); ok {
		t = list.Elem()
	}
	return study.Numeric.Fits(t)
}}

func findTargets(s *study.Study) (t targets) {
	side := func(option string, names []string) (found []string, listed bool) {
		accepts := study.Numeric
		if len(names) == 1 {
			accepts = numberOrList
		}
		for _, name := range names {
			field, _ := s.Column(s.Input, option, name, accepts)
			_, listed = field.Type.(arrow.ListLikeType)
			found, t.anyListed = append(found, field.Name), t.anyListed || listed
		}
		return found, listed
	}
	if t.truth, t.truthListed = side("truth", s.Options.Truth); t.truth == nil {
		s.Problemf("truth", "task regression needs `truth`, the column of true values")
	}
	for _, run := range s.Runs {
		option := "prediction"
		if run.Name != "" {
			option = "runs"
		}
		columns, listed := side(option, run.Prediction)
		switch {
		case run.From != "" || run.Name != "" && run.Score != "":
			s.Problemf(option, "run %s: task regression takes only a prediction", run.Name)
		case columns == nil:
			s.Problemf(option, "task regression needs `prediction`, the column of predicted values")
		case !listed && !t.truthListed && t.truth != nil && len(columns) != len(t.truth):
			s.Problemf(option, "truth has %d columns, but the prediction has %d", len(t.truth), len(columns))
		}
		t.predictions = append(t.predictions, columns)
	}
	return t
}

func (t targets) columns() []string { return slices.Concat(t.truth, slices.Concat(t.predictions...)) }

// name is an output's column, or its index in a list.
func (t targets) name(output int) string {
	if t.truthListed {
		return strconv.Itoa(output)
	}
	return t.truth[output]
}

// reads are the columns that tallies look at. They have the rows' positions if a row can be to blame.
func (t *task) reads() []string {
	if t.targets.anyListed || slices.ContainsFunc(t.metrics, func(m metric) bool {
		_, bound := m.loss.Domain()
		return bound != losses.Unbounded || m.needsOrder() && t.study.Options.Weight != ""
	}) {
		return append(t.targets.columns(), study.PositionColumn)
	}
	return t.targets.columns()
}

// read gives the values of each output. If earlier rows have shown how many there are, that is outputs; otherwise it is 0.
func (t *task) read(rows arrow.Record, run, outputs int) (truth, prediction [][]float64, err error) {
	if truth, err = t.side(rows, t.targets.truth, outputs, "earlier rows have"); err == nil {
		prediction, err = t.side(rows, t.targets.predictions[run], len(truth), "the truth has")
	}
	return truth, prediction, err
}

func (t *task) side(rows arrow.Record, columns []string, outputs int, source string) (values [][]float64, _ error) {
	lists, listed := columnar.Column(rows, columns[0]).(array.ListLike)
	if !listed {
		if outputs > 0 && outputs != len(columns) {
			return nil, t.rows.Blame(rows, 0, fmt.Errorf("the prediction has %d columns, but %s %d values", len(columns), source, outputs))
		}
		for _, name := range columns {
			values = append(values, study.Floats(columnar.Column(rows, name)))
		}
		return values, nil
	}
	for row := range lists.Len() {
		start, end := lists.ValueOffsets(row)
		if start == end {
			return nil, t.rows.Blame(rows, row, fmt.Errorf("column %q holds an empty list", columns[0]))
		} else if outputs == 0 {
			outputs = int(end - start)
		} else if int(end-start) != outputs {
			return nil, t.rows.Blame(rows, row, fmt.Errorf("column %q lists %d values, but %s %d", columns[0], end-start, source, outputs))
		}
	}
	items := study.Floats(study.Items(lists))
	values = slices.Collect(slices.Chunk(make([]float64, len(items)), lists.Len()))
	for output, column := range values {
		for row := range column {
			column[row] = items[row*outputs+output]
		}
	}
	return values, nil
}
