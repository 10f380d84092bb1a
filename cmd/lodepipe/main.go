// Command lodepipe runs and checks jobs. Results go to standard output, and
// progress and errors to standard error. docs/jobs.md is its manual.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/pprof"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"lodepipe/jobs"
	"lodepipe/runner"
)

const (
	exitFailed      = 1
	exitUsage       = 2
	exitUnmet       = 3
	exitInterrupted = 130
)

// stopWithin is how long an interrupted command has to clean up. Outputs are
// published atomically, so leaving sooner is safe.
const stopWithin = 1500 * time.Millisecond

// usageError is a fault in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func main() {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		cancel()
		select {
		case <-signals:
		case <-time.After(stopWithin):
		}
		fmt.Fprintln(os.Stderr, "\nlodepipe: interrupted")
		os.Exit(exitInterrupted)
	}()
	os.Exit(execute(ctx))
}

func execute(ctx context.Context) int {
	var profile string
	// Any error from before a command starts is cobra's, about the command line.
	started := false
	root := &cobra.Command{
		Use:           "lodepipe",
		Short:         "Run batch data pipelines described in YAML",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(*cobra.Command, []string) error {
			started = true
			return startProfile(profile)
		},
	}
	root.SetVersionTemplate("lodepipe {{.Version}}\n")
	root.PersistentFlags().StringVar(&profile, "cpuprofile", "", "write a CPU profile to this `file`")
	root.PersistentFlags().Lookup("cpuprofile").Hidden = true
	root.AddCommand(runCommand(), checkCommand(), initCommand(), showCommand(), queryCommand(), stagesCommand(), schemaCommand(),
		setupCommand(), doctorCommand(), versionCommand())

	command, err := root.ExecuteContextC(ctx)
	pprof.StopCPUProfile()
	problems, badSpec := errors.AsType[jobs.Problems](err)
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		fmt.Fprintln(os.Stderr, "lodepipe: interrupted")
		return exitInterrupted
	case badSpec:
		printProblems(problems)
		return exitUsage
	case !started || errors.As(err, new(usageError)):
		fmt.Fprintf(os.Stderr, "lodepipe: %s\nSee `%s --help`.\n", printableLines(err.Error()), command.CommandPath())
		return exitUsage
	case errors.As(err, new(*runner.UnmetError)):
		fmt.Fprintf(os.Stderr, "lodepipe: nothing was published, because a `require` was not met:\n%s\n", printableLines(err.Error()))
		return exitUnmet
	}
	fmt.Fprintf(os.Stderr, "lodepipe: %s\n", printableLines(err.Error()))
	return exitFailed
}

func printProblems(problems jobs.Problems) {
	const most = 100
	for _, problem := range problems[:min(most, len(problems))] {
		fmt.Fprintln(os.Stderr, printableLines(problem.String()))
	}
	if len(problems) > most {
		fmt.Fprintf(os.Stderr, "and %s more\n", counted(len(problems)-most, "problem"))
	}
}

func startProfile(path string) error {
	if path == "" {
		return nil
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return pprof.StartCPUProfile(file)
}

// oneArgument accepts exactly one argument, and names it if it is missing.
func oneArgument(what string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) != 1 {
			return usagef("%s takes %s, but got %s", command.Name(), what, counted(len(args), "argument"))
		}
		return nil
	}
}
