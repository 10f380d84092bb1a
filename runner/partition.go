package runner

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"lodepipe/columnar"
	"lodepipe/stages"
)

const (
	// maxPartitions is how many one run may write.
	maxPartitions = 10_000
	// nullPartition is the Hive layout's name for a null.
	nullPartition = "__HIVE_DEFAULT_PARTITION__"
	// maxFolderName is the usual file systems' limit, in bytes.
	maxFolderName = 255
)

var errPartitions = fmt.Errorf("`partition_by` gives more than %d partitions; choose columns with fewer values", maxPartitions)

// partition deals rows to their folders, without the columns that name them.
func partition(sink *stages.Sink, batches []arrow.Record) (map[string][]arrow.Record, error) {
	schema := columnar.SelectFields(sink.Table.Schema, sink.Columns)
	partitions := map[string][]arrow.Record{}
	for _, batch := range batches {
		rowKey := columnar.RowKey(batch, columnar.Ascending(sink.PartitionBy...))
		var key []byte
		var groups [][]int32
		groupOf := map[string]int{}
		for row := range int(batch.NumRows()) {
			key = rowKey(key[:0], row)
			group, seen := groupOf[string(key)]
			if !seen {
				group, groups = len(groups), append(groups, nil)
				groupOf[string(key)] = group
			}
			groups[group] = append(groups[group], int32(row))
		}
		for _, rows := range groups {
			folder, err := partitionFolder(batch, sink.PartitionBy, int(rows[0]))
			if err != nil {
				return nil, err
			}
			taken := columnar.Project(batch, schema)
			if len(groups) > 1 {
				taken = columnar.Take(taken, rows)
			}
			if partitions[folder] = append(partitions[folder], taken); len(partitions) > maxPartitions {
				return nil, errPartitions
			}
		}
	}
	return partitions, nil
}

func partitionFolder(batch arrow.Record, columns []string, row int) (string, error) {
	names := make([]string, len(columns))
	for i, name := range columns {
		value := nullPartition
		if column := columnar.Column(batch, name); column.IsValid(row) && column.DataType().ID() != arrow.NULL {
			if value = escapePartition(column.ValueStr(row)); value == nullPartition {
				return "", fmt.Errorf("column %q holds %s, which as a partition would read back as null", name, value)
			}
		}
		if names[i] = escapePartition(name) + "=" + value; len(names[i]) > maxFolderName {
			return "", fmt.Errorf("column %q holds a value that is too long to name a partition; it starts %.60q", name, value)
		}
	}
	return strings.Join(names, "/"), nil
}

// escapePartition keeps any text within one folder name.
func escapePartition(text string) string {
	return strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
}

// checkPartitionKeys refuses previous partitions by other columns, which this run can neither replace nor keep.
func (o *output) checkPartitionKeys(previous []outputFile) error {
	named := func(folder, key string) bool { return strings.HasPrefix(folder, escapePartition(key)+"=") }
	for _, file := range previous {
		if folder := path.Dir(file.Name); !o.DropPartitions && folder != "." && !slices.EqualFunc(strings.Split(folder, "/"), o.PartitionBy, named) {
			return o.otherLayout(file)
		}
	}
	return nil
}

func (o *output) otherLayout(file outputFile) error {
	return fmt.Errorf("%s holds %s, from a job with another `partition_by` or format; choose another path, or set `drop_partitions: true`", o.Path, file.Name)
}

// keepPartitions stages, unchanged, the previous files of the partitions that this run has no rows for.
func (o *output) keepPartitions(ctx context.Context, previous []outputFile) error {
	produced := map[string]bool{".": true}
	for _, file := range o.staged {
		produced[path.Dir(file.Name)] = true
	}
	kept := slices.DeleteFunc(slices.Clone(previous), func(f outputFile) bool { return produced[path.Dir(f.Name)] })
	if o.DropPartitions || len(kept) == 0 {
		return nil
	}
	if err := o.checkPartitionKeys(kept); err != nil {
		return err
	}
	for _, file := range kept {
		if !strings.HasSuffix(file.Name, o.Extension) {
			return o.otherLayout(file)
		}
		if err := o.store.Copy(ctx, filepath.Join(o.path, file.Name), filepath.Join(o.staging, file.Name)); err != nil {
			return err
		}
	}
	// The empty file that holds the schema of no rows is not needed beside them.
	if o.staged[0].Rows == 0 {
		if err := o.store.Delete(ctx, filepath.Join(o.staging, o.staged[0].Name)); err != nil {
			return err
		}
		o.staged = nil
	}
	o.kept = kept
	return nil
}
