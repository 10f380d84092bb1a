package classification

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"lodepipe/columnar"
	"lodepipe/internal/metrics/confusion"
	"lodepipe/stages"
	"lodepipe/stages/evaluate/label"
	"lodepipe/stages/evaluate/study"
)

// form is how a row holds its labels.
type form int

const (
	oneLabel form = iota
	flagColumns
	flagList
	labelList
)

var formNames = []string{"one label", "a column for each label", "a list of 0 or 1 for each label", "a list of labels"}

// target is the truth and one run's prediction.
type target struct {
	truth, prediction []string
	form              form
	kind              label.Kind
	// fixed, if set, is every label of a multilabel target, in order.
	fixed []string
}

var labelsColumn = stages.Accepts{Name: label.Column.Name + " or a list of them", Fits: func(t arrow.DataType) bool { return label.Column.Fits(itemType(t)) }}

func itemType(t arrow.DataType) arrow.DataType {
	if list, ok := t.(arrow.ListLikeType); ok {
		return list.Elem()
	}
	return t
}

// findColumns resolves the truth and the predictions, and returns their columns.
func (p *plan) findColumns() (columns []string) {
	if p.Options.Truth == nil {
		p.Problemf("truth", "task classification needs `truth`, the column of true labels")
	}
	p.truth = p.fields("truth", p.Options.Truth)
	columns = names(p.truth)
	for _, run := range p.Runs {
		prediction := p.fields("prediction", run.Prediction)
		switch {
		case run.From != "":
			p.Problemf("runs", "task classification does not use `from`; give each run its prediction or score")
		case run.Prediction == nil && run.Score == "":
			p.Problemf("prediction", "task classification needs `prediction`, `score` or both")
		case (run.Prediction == nil) != (p.Runs[0].Prediction == nil):
			p.Problemf("runs", "give every run a prediction, or none")
		case run.Prediction != nil && len(p.Problems) == 0:
			p.targets, columns = append(p.targets, p.newTarget(prediction)), append(columns, names(prediction)...)
		}
	}
	if p.Options.Labels != nil && !p.multilabel && p.Runs[0].Score == "" && len(p.Problems) == 0 {
		p.Problemf("labels", "here it orders a list of scores, or names the labels of a multilabel target; to choose labels, give a metric its own `labels`")
	}
	return columns
}

func (p *plan) fields(option string, columns []string) (fields []arrow.Field) {
	accepts := labelsColumn
	if len(columns) > 1 {
		accepts = label.Column
	}
	for _, name := range columns {
		field, _ := p.Column(p.Input, option, name, accepts)
		fields = append(fields, field)
	}
	return fields
}

func names(fields []arrow.Field) (names []string) {
	for _, field := range fields {
		names = append(names, field.Name)
	}
	return names
}

func (p *plan) formOf(fields []arrow.Field) form {
	switch item := itemType(fields[0].Type); {
	case len(fields) > 1:
		return flagColumns
	case item == fields[0].Type:
		return oneLabel
	case item.ID() == arrow.STRING || p.Options.LabelSets:
		return labelList
	}
	return flagList
}

func (p *plan) newTarget(prediction []arrow.Field) *target {
	t := &target{truth: names(p.truth), prediction: names(prediction), form: p.formOf(p.truth), fixed: p.Options.Labels}
	p.multilabel = t.form != oneLabel
	if its := p.formOf(prediction); its != t.form {
		p.Problemf("prediction", "the truth is %s, but the prediction is %s", formNames[t.form], formNames[its])
	} else if len(prediction) != len(p.truth) {
		p.Problemf("prediction", "the truth has %d columns, but the prediction has %d", len(p.truth), len(prediction))
	} else if p.Options.LabelSets && t.form != labelList {
		p.Problemf("label_sets", "it is for lists, but the truth is %s", formNames[t.form])
	}
	var err error
	switch kind := label.KindOf(itemType(p.truth[0].Type), itemType(prediction[0].Type)); {
	case t.form == oneLabel:
		t.kind, t.fixed = kind, nil
	case t.form == labelList:
		t.kind = kind
	case t.form == flagList && t.fixed == nil:
		t.kind = label.Integer
	case t.form == flagColumns && t.fixed == nil:
		t.fixed = t.truth
	case t.form == flagColumns && len(t.fixed) != len(t.truth):
		p.Problemf("labels", "it has %d names for the %d columns of truth", len(t.fixed), len(t.truth))
	}
	if t.fixed, err = t.kind.ParseAll(t.fixed); err != nil {
		p.Problemf("labels", "%v", err)
	}
	return t
}

// checkLabels says whether the labels that a metric names can be this target's.
func (t *target) checkLabels(m *study.Metric) error {
	if _, err := t.kind.Parse(study.Or(m.PosLabel, "1")); err != nil {
		return fmt.Errorf("pos_label: %w", err)
	}
	labels, err := t.kind.ParseAll(m.Labels)
	if err != nil {
		return fmt.Errorf("labels: %w", err)
	}
	for _, name := range labels {
		if t.fixed != nil && !slices.Contains(t.fixed, name) {
			return errNoLabel(name, t.fixed)
		}
	}
	return nil
}

func errNoLabel(name string, labels []string) error {
	return fmt.Errorf("there is no label %q (the labels are %s)", name, label.Quote(labels))
}

func (t *target) dictionary() label.Dictionary {
	return label.Dictionary{Kind: t.kind, Labels: slices.Clone(t.fixed)}
}

func encode(d *label.Dictionary, codes []int32, name string, column arrow.Array) ([]int32, error) {
	codes, err := d.Encode(codes, column)
	if err != nil {
		return nil, fmt.Errorf("column %q: %w", name, err)
	} else if len(d.Labels) > maxLabels {
		return nil, errLabels
	}
	return codes, nil
}

func (t *target) reader() func(*label.Dictionary, arrow.Record, []string) (confusion.Sets, error) {
	return map[form]func(*label.Dictionary, arrow.Record, []string) (confusion.Sets, error){
		flagColumns: readFlagColumns, flagList: readFlagList, labelList: t.readLabelList,
	}[t.form]
}

// sets reads the truth and the prediction of a multilabel target.
func (t *target) sets(d *label.Dictionary, rows arrow.Record) (truth, prediction confusion.Sets, err error) {
	read := t.reader()
	if truth, err = read(d, rows, t.truth); err == nil {
		prediction, err = read(d, rows, t.prediction)
	}
	return truth, prediction, err
}

func readFlags(name string, column arrow.Array, advice string) ([]int32, error) {
	flags := label.Dictionary{Kind: label.Integer, Labels: []string{"0", "1"}}
	codes, err := flags.Encode(nil, column)
	if len(flags.Labels) > 2 {
		return nil, fmt.Errorf("column %q holds %s, but a multilabel target has only 0 and 1%s", name, flags.Labels[2], advice)
	} else if err != nil {
		return nil, fmt.Errorf("column %q: %w", name, err)
	}
	return codes, nil
}

// fromFlags takes each row's flags, one row after another, and reuses their memory.
func fromFlags(flags []int32, rows int) confusion.Sets {
	offsets, width, kept := make([]int32, rows+1), len(flags)/max(rows, 1), int32(0)
	for row := range rows {
		for code, flag := range flags[row*width:][:width] {
			flags[kept] = int32(code)
			kept += flag
		}
		offsets[row+1] = kept
	}
	return confusion.Sets{Offsets: offsets, Codes: flags[:kept]}
}

func readFlagColumns(_ *label.Dictionary, rows arrow.Record, columns []string) (confusion.Sets, error) {
	all := make([]int32, int(rows.NumRows())*len(columns))
	for code, name := range columns {
		flags, err := readFlags(name, columnar.Column(rows, name), "")
		if err != nil {
			return confusion.Sets{}, err
		}
		for row, flag := range flags {
			all[row*len(columns)+code] = flag
		}
	}
	return fromFlags(all, int(rows.NumRows())), nil
}

const setsAdvice = "; if the lists hold the labels themselves, set `label_sets: true`"

func errWidth(found, width int) error {
	return fmt.Errorf("a list has %d values where there are %d labels, and needs a 0 or 1 for each%s", found, width, setsAdvice)
}

// readFlagList names the labels by their places, if the dictionary has none yet.
func readFlagList(d *label.Dictionary, rows arrow.Record, columns []string) (confusion.Sets, error) {
	lists := columnar.Column(rows, columns[0]).(array.ListLike)
	flags, err := readFlags(columns[0], study.Items(lists), setsAdvice)
	if err != nil {
		return confusion.Sets{}, err
	}
	for row := range lists.Len() {
		start, end := lists.ValueOffsets(row)
		if len(d.Labels) == 0 {
			for code := range int(end - start) {
				d.Code(strconv.Itoa(code))
			}
		}
		if int(end-start) != len(d.Labels) {
			return confusion.Sets{}, fmt.Errorf("column %q: %w", columns[0], errWidth(int(end-start), len(d.Labels)))
		} else if len(d.Labels) < 2 {
			return confusion.Sets{}, fmt.Errorf("column %q has a list of %d values, but a multilabel target has two or more labels%s", columns[0], end-start, setsAdvice)
		}
	}
	return fromFlags(flags, lists.Len()), nil
}

func (t *target) readLabelList(d *label.Dictionary, rows arrow.Record, columns []string) (confusion.Sets, error) {
	lists := columnar.Column(rows, columns[0]).(array.ListLike)
	codes, err := encode(d, nil, columns[0], study.Items(lists))
	if err != nil {
		return confusion.Sets{}, err
	} else if t.fixed != nil && len(d.Labels) > len(t.fixed) {
		return confusion.Sets{}, fmt.Errorf("column %q holds %q, which `labels` does not list", columns[0], d.Labels[len(t.fixed)])
	}
	sets := confusion.Sets{Offsets: make([]int32, lists.Len()+1), Codes: codes[:0]}
	for row := range lists.Len() {
		start, end := lists.ValueOffsets(row)
		set := codes[:end-start]
		slices.Sort(set)
		sets.Codes, codes = append(sets.Codes, slices.Compact(set)...), codes[end-start:]
		sets.Offsets[row+1] = int32(len(sets.Codes))
	}
	return sets, nil
}

// subset marks the labels that a metric names.
func (t *target) subset(d *label.Dictionary, m *study.Metric) confusion.Subset {
	if m.Labels == nil {
		return nil
	}
	subset := make(confusion.Subset, len(d.Labels))
	for _, name := range t.named(m) {
		if code, ok := d.Find(name); ok {
			subset[code] = true
		}
	}
	return subset
}

// named are a metric's labels, which checkLabels has passed.
func (t *target) named(m *study.Metric) []string {
	labels, _ := t.kind.ParseAll(m.Labels)
	return labels
}
