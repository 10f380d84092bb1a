package columnar

// SortKey orders rows by one column. Nulls come last in both directions.
type SortKey struct {
	Column     string
	Descending bool
}
