//go:build !linux

package storage

import (
	"errors"
	"os"
)

func exchange(_, _ string) error { return errors.ErrUnsupported }

func startWriteback(*os.File) {}

// IsMountPoint can tell only on Linux.
func IsMountPoint(string) bool { return false }
