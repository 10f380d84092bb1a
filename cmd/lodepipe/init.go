package main

import (
	"context"
	"embed"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/spf13/cobra"

	"lodepipe/columnar"
	"lodepipe/internal/suggest"
	"lodepipe/jobs"
	"lodepipe/stages"
)

//go:embed templates
var templates embed.FS

// sampleRows are looked at to choose the columns.
const sampleRows = 1000

// longText is about the bytes that the default model sees of a text.
const longText = 1000

func initCommand() *cobra.Command {
	purposes := []string{"embed", "dedup", "evaluate"}
	var assignments []string
	command := &cobra.Command{
		Use:       "init " + strings.Join(purposes, "|") + " PATH",
		Short:     "Print a commented job for a file, folder or glob",
		ValidArgs: purposes,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) != 2 {
				return usagef("init takes a purpose (%s) and one path, but got %s", strings.Join(purposes, ", "), counted(len(args), "argument"))
			}
			if !slices.Contains(purposes, args[0]) {
				return usagef("init writes jobs for %s, not for %q%s", strings.Join(purposes, ", "), args[0], suggest.Hint(args[0], purposes))
			}
			options, err := parseAssignments("--option", assignments)
			if err != nil {
				return err
			}
			return withOptionHint(writeJob(command.Context(), args[0], args[1], options))
		},
	}
	readOptionsFlag(command, &assignments)
	return command
}

// draft is what a template needs to know of a file.
type draft struct {
	Path     string
	Options  map[string]string
	Columns  []string
	Text, ID string
	// Lines says that the rows are the lines of files, and Long that some texts need chunking.
	Lines, Long bool
	// Markup says that Path is HTML or XML. Pages is a glob of such files beside a Path of plain ones.
	Markup bool
	Pages  string
	// Numbers are text columns to read as numbers.
	Numbers    []string
	Evaluation evaluation
}

func writeJob(ctx context.Context, purpose, path string, options map[string]string) error {
	env := thoroughEnv(strings.Clone)
	d := draft{Path: path, Options: map[string]string{}}
	maps.Copy(d.Options, options)
	stage, err := jobs.Read(ctx, env, path, options)
	if purpose != "evaluate" && d.findDocuments(ctx, env, err) {
		stage, err = jobs.Read(ctx, env, d.Path, d.Options)
	}
	if err != nil {
		return err
	}
	table := stage.Outputs[0].Table
	rows, err := firstRows(ctx, env.Pool, table, sampleRows)
	if err != nil {
		return err
	}
	d.Columns, d.Text = columnar.Names(table.Schema), textColumn(table.Schema, rows)
	if purpose == "evaluate" {
		if err := d.guessEvaluation(table.Schema, rows); err != nil {
			return err
		}
	} else if d.Text == "" {
		return fmt.Errorf("%s has no text column (the columns are: %s)", path, strings.Join(d.Columns, ", "))
	}
	if d.Options["format"] == "text" {
		d.Text, d.ID, d.Long = "text", d.Options["source_column"], true
	} else if purpose != "evaluate" {
		d.describeRows(table, rows)
	}
	parsed, err := template.New("").Funcs(template.FuncMap{"literal": literal}).ParseFS(templates, "templates/*")
	if err != nil {
		return err
	}
	return parsed.ExecuteTemplate(os.Stdout, purpose+".yaml.tmpl", d)
}

func (d *draft) describeRows(table *stages.Table, rows [][]string) {
	if d.ID = idColumn(table.Schema, rows); d.ID == d.Text {
		d.ID = ""
	}
	format, _ := columnar.FormatOf(table.Source.Files[0].Path)
	d.Lines = format == "lines" && d.Options["format"] == ""
	text := slices.Index(d.Columns, d.Text)
	d.Long = slices.ContainsFunc(rows, func(row []string) bool { return len(row[text]) > longText }) &&
		// Chunking adds these columns.
		!slices.ContainsFunc([]string{"chunk_index", "start", "end"}, table.Schema.HasField)
}

// literal writes text so that a spec reads it back as it is. YAML has all of Go's escapes.
func literal(text string) string { return strconv.Quote(strings.ReplaceAll(text, "${", "$${")) }

func textColumn(schema *arrow.Schema, rows [][]string) string {
	longest, most := "", -1
	for c, field := range schema.Fields() {
		if field.Type.ID() != arrow.STRING {
			continue
		} else if columnar.FoldName(field.Name) == "text" {
			return field.Name
		}
		bytes := 0
		for _, row := range rows {
			bytes += len(row[c])
		}
		if bytes > most {
			longest, most = field.Name, bytes
		}
	}
	return longest
}

func idColumn(schema *arrow.Schema, rows [][]string) string {
	likely := regexp.MustCompile(`(^|_)(id|uuid)$`)
	for c, field := range schema.Fields() {
		seen := map[string]bool{"null": true}
		for _, row := range rows {
			seen[row[c]] = true
		}
		if likely.MatchString(columnar.FoldName(field.Name)) && len(seen) == len(rows)+1 {
			return field.Name
		}
	}
	return ""
}
