// Package report describes a run as plain data, and renders that as one
// offline HTML page.
//
// Any string in a Page may come from users' data. On the page it stays text:
// markup is escaped, control characters are spelled out, and each string is
// isolated from the writing direction of its neighbours.
package report

import "time"

// Page is all that a report says.
type Page struct {
	Name, Version string
	Started       time.Time
	Elapsed       time.Duration
	// Limit is the number of rows that a trial run read of each input, or 0.
	Limit int64
	// Published is false if a missed requirement kept the outputs back.
	Published bool
	// Stages are in an order in which each follows its inputs.
	Stages       []Stage
	Requirements []Requirement
	Outputs      []Output
}

// Stage accounts for one stage.
type Stage struct {
	Name, Kind      string
	Inputs          []Input
	RowsIn, RowsOut int64
	Elapsed         time.Duration
	Counts          map[string]int64
	Notes           []string
	Sections        []Section
}

// Input is rows that a stage takes from an earlier one.
type Input struct {
	// Stage indexes Page.Stages. Output is empty for its main output.
	Stage  int
	Output string
	Rows   int64
	// Side is true for rows that an option refers to.
	Side bool
}

// Requirement is a condition, with the values that it was tested on.
type Requirement struct {
	Stage, Condition, Found string
	Met                     bool
}

// Output is a file or folder that the job writes.
type Output struct {
	Path        string
	Rows, Bytes int64
	Files       int
}

// Section is one finding of a stage. It has a note, a figure or both.
type Section struct {
	Title, Note string
	Table       *Table
	Histogram   *Histogram
	Pairs       []Pair
}

// Table has cells that are each a string, Excerpt, int64 or Share. A column's cells are of one type.
type Table struct {
	Columns []string
	Rows    [][]any
}

// Share is a part of a whole, from 0 to 1.
type Share float64

// Excerpt is the start of a running text.
type Excerpt string

// Histogram counts values in adjoining bins.
type Histogram struct {
	// Axis names the values.
	Axis string
	Bins []Bin
	// Mark, if it has a label, is a value to point out.
	Mark      float64
	MarkLabel string
}

// Bin counts the values from Low up to but not including High, or else those equal to both.
type Bin struct {
	Low, High float64
	Count     int64
}

// Pair is two texts to set side by side.
type Pair struct {
	Title string
	Sides [2]Side
}

// Side is one text of a pair. Role says what became of it, and ID which it is.
type Side struct {
	Role, ID string
	Spans    []Span
}

// Span is a stretch of a text.
type Span struct {
	Text string
	// Differs says that the other text lacks these words here.
	Differs bool
	// Omitted says that text is left out after this span.
	Omitted bool
}
