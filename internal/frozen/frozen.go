// Package frozen gives tests the reference answers under oracles/frozen.
package frozen

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Path locates a frozen file or folder, named with slashes.
func Path(name string) string {
	_, source, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(source), "..", "..", "oracles", "frozen", filepath.FromSlash(name))
}

// JSON decodes a frozen file.
func JSON(t testing.TB, name string, into any) {
	t.Helper()
	data, err := os.ReadFile(Path(name))
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
}
