package contingency

import (
	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/stages"
	"lodepipe/stages/evaluate/study"
)

// usualPrediction is the column in which dedup marks clusters.
const usualPrediction = "cluster_id"

var aLabel = stages.Accepts{Name: "one label for each row", Fits: func(t arrow.DataType) bool {
	_, nested := t.(arrow.NestedType)
	return !nested
}}

// Truth finds the column of true classes.
func Truth(s *study.Study) string {
	if len(s.Options.Truth) != 1 {
		s.Problemf("truth", "task %s needs one column that says which rows truly belong together", s.Options.Task)
		return ""
	}
	field, _ := s.Column(s.Input, "truth", s.Options.Truth[0], aLabel)
	return field.Name
}

// Predictions finds each run's column of clusters.
func Predictions(s *study.Study) (columns []string) {
	if s.Options.Bootstrap > 0 {
		s.Problemf("bootstrap", "clusters get no intervals, since drawing a row twice changes which rows belong together; remove it")
	}
	for _, run := range s.Runs {
		option, names := "prediction", run.Prediction
		if run.Name != "" {
			option = "runs." + run.Name
		} else if names == nil {
			names = []string{usualPrediction}
		}
		if len(names) != 1 || run.From != "" || run.Name != "" && run.Score != "" {
			s.Problemf(option, "task %s needs one column of clusters, and nothing else", s.Options.Task)
			continue
		}
		field, _ := s.Column(s.Input, option, names[0], aLabel)
		columns = append(columns, field.Name)
	}
	return columns
}

// Observe is the study's, on its input. A tally of nothing holds the slices to the limit that every task has.
func Observe(s *study.Study, columns ...string) *study.Observed {
	rows := s.Observe(s.Input, columns...)
	if s.Options.By != nil {
		study.Sum(s, rows, study.Tally[bool]{Name: "slices", Add: func(*bool, int, study.Rows, any) error { return nil }, Merge: func(_, _ *bool) {}})
	}
	return rows
}
