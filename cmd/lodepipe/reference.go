package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"lodepipe/internal/suggest"
	"lodepipe/jobs"
	"lodepipe/stages"
)

func stagesCommand() *cobra.Command {
	kinds := jobs.Kinds()
	names := jobs.KindNames(kinds)
	return &cobra.Command{
		Use:       "stages [KIND]",
		Short:     "List the kinds of stage, or print one kind's options",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: names,
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				var rows [][]string
				for _, kind := range kinds {
					rows = append(rows, []string{kind.Name, kind.Summary})
				}
				printTable(os.Stdout, "", rows)
				fmt.Println("\n`lodepipe stages KIND` prints a kind's options.")
				return nil
			}
			at := slices.Index(names, args[0])
			if at < 0 {
				return usagef("there is no stage kind %q%s (the kinds are: %s)", args[0], suggest.Hint(args[0], names), strings.Join(names, ", "))
			}
			printKind(kinds[at])
			return nil
		},
	}
}

func printKind(kind stages.Kind) {
	fmt.Printf("%s: %s\n\n%s\n\nOptions:\n", kind.Name, kind.Summary, jobs.ExampleEntry(kind))
	for _, option := range jobs.Document(kind) {
		facts := option.Type
		if option.Required {
			facts += "; required"
		} else if option.Default != "" {
			facts += "; default " + option.Default
		}
		fmt.Printf("  %s (%s)\n      %s\n", option.Name, facts, option.Doc)
	}
	if kind.Details != "" {
		fmt.Printf("\n%s\n", strings.TrimSpace(kind.Details))
	}
}

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print a JSON Schema of job files, for editors",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			encoder := json.NewEncoder(os.Stdout)
			encoder.SetIndent("", "  ")
			return encoder.Encode(jobs.Schema(jobs.Kinds()))
		},
	}
}
