package main

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"lodepipe/columnar/vectorcache"
	"lodepipe/jobs"
)

func cacheCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "cache FOLDER",
		Short: "Describe or prune a cache of vectors",
		Args:  oneArgument("a cache's folder"),
		RunE: func(command *cobra.Command, args []string) error {
			spaces, err := vectorcache.Describe(command.Context(), store, args[0])
			if err == nil {
				printCache(command.OutOrStdout(), args[0], spaces)
			}
			return err
		},
	}
	command.AddCommand(pruneCommand())
	return command
}

func pruneCommand() *cobra.Command {
	var size, age string
	command := &cobra.Command{
		Use:   "prune FOLDER",
		Short: "Drop the vectors that have gone longest unused",
		Long: "Drop the vectors that have gone longest unused, until the bounds hold. With or without bounds,\n" +
			"merge small segments and delete damaged and abandoned ones. Jobs may run meanwhile.",
		Args: oneArgument("a cache's folder"),
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		var bounds vectorcache.Bounds
		if command.Flags().Changed("max-size") {
			bytes, ok := jobs.ParseSize(size)
			// A bare number would be bytes, and empty the cache of someone who meant gigabytes.
			if _, err := strconv.ParseFloat(size, 64); !ok || err == nil && bytes > 0 {
				return usagef("--max-size takes a size with its unit, such as 20GiB, but got %q", size)
			}
			bounds.Bytes = &bytes
		}
		if command.Flags().Changed("max-age") {
			span, ok := parseAge(age)
			if !ok {
				return usagef("--max-age takes days or hours, such as 30d or 36h, but got %q", age)
			}
			bounds.Age = &span
		}
		before, dropped, err := vectorcache.Prune(command.Context(), store, args[0], bounds, time.Now())
		if err != nil {
			return err
		}
		after, err := vectorcache.Describe(command.Context(), store, args[0])
		if err != nil {
			return err
		}
		fmt.Fprintf(command.OutOrStdout(), "dropped %s of %s\n", humanize.Comma(dropped), cacheTotals(before))
		printCache(command.OutOrStdout(), args[0], after)
		return nil
	}
	command.Flags().StringVar(&size, "max-size", "", "the `size` that the vectors may take, such as 20GiB")
	command.Flags().StringVar(&age, "max-age", "", "the `time` that a vector may go unused, such as 30d or 36h")
	return command
}

// parseAge takes no "m", which could be months or minutes.
func parseAge(text string) (time.Duration, bool) {
	for suffix, unit := range map[string]time.Duration{"d": 24 * time.Hour, "h": time.Hour} {
		number, found := strings.CutSuffix(text, suffix)
		if n, err := strconv.ParseFloat(number, 64); found && err == nil && n >= 0 && n*float64(unit) < math.MaxInt64 {
			return time.Duration(n * float64(unit)), true
		}
	}
	return 0, false
}

func cacheTotals(spaces []vectorcache.Info) string {
	var vectors, bytes int64
	for _, space := range spaces {
		vectors, bytes = vectors+space.Vectors, bytes+space.Bytes
	}
	return counted(vectors, "vector") + ", " + humanize.IBytes(uint64(bytes))
}

func printCache(w io.Writer, root string, spaces []vectorcache.Info) {
	fmt.Fprintf(w, "%s: %s\n", printable(root), cacheTotals(spaces))
	rows := [][]string{{"folder", "dimensions", "vectors", "segments", "damaged", "size", "last used"}}
	for _, s := range spaces {
		if s.Vectors == 0 && s.Damaged == 0 {
			continue
		}
		used := ""
		if s.Vectors > 0 {
			used = s.LastUsed.Format(time.DateTime)
		}
		rows = append(rows, []string{
			s.Name, strconv.Itoa(s.Width), humanize.Comma(s.Vectors), strconv.Itoa(s.Segments), strconv.Itoa(s.Damaged), humanize.IBytes(uint64(s.Bytes)), used,
		})
	}
	if len(rows) > 1 {
		printTable(w, "  ", rows, 1, 2, 3, 4, 5)
	}
}
