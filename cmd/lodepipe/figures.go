package main

import (
	"fmt"
	"io"
	"strings"

	"lodepipe/internal/report"
)

// maxPrintedLines holds a classification report of a hundred labels.
const maxPrintedLines = 110

// printFigures prints a stage's tables and texts.
func printFigures(w io.Writer, stage string, sections []report.Section) {
	for _, section := range sections {
		fmt.Fprintf(w, "\n%s\n", printable(strings.TrimSuffix(stage+": "+section.Title, " ")))
		if section.Table != nil {
			rows := [][]string{section.Table.Columns}
			for _, cells := range section.Table.Rows {
				row := make([]string, len(cells))
				for i, cell := range cells {
					row[i] = report.Plain(cell)
				}
				rows = append(rows, row)
			}
			printTable(w, "  ", rows)
		}
		if section.Text != "" {
			fmt.Fprintln(w, printableLines(abridge(section.Text)))
		}
		if section.Note != "" {
			fmt.Fprintln(w, " ", printable(section.Note))
		}
	}
}

// abridge keeps the end of a long text, where a report has its averages.
func abridge(text string) string {
	const last = 6
	lines := strings.SplitAfter(text, "\n")
	if len(lines) <= maxPrintedLines {
		return text
	}
	return strings.Join(lines[:maxPrintedLines-last], "") + "… " + counted(len(lines)-maxPrintedLines, "more line") + "\n" + strings.Join(lines[len(lines)-last:], "")
}
