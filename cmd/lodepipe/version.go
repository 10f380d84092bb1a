package main

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is the tag or commit that the go command stamped into the binary.
func version() string {
	stamped := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		stamped = info.Main.Version
	}
	return fmt.Sprintf("%s (%s, %s/%s)", stamped, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

// buildID also tells apart two builds from one commit with different edits.
func buildID() string {
	if path, err := os.Executable(); err == nil {
		if info, err := os.Stat(path); err == nil {
			return fmt.Sprint(version(), info.Size(), info.ModTime().UnixNano())
		}
	}
	return version()
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run:   func(*cobra.Command, []string) { fmt.Println("lodepipe", version()) },
	}
}
