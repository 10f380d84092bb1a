//go:build !purego

package tokenizer

// classify is classifyGo in SSE2, which every amd64 has. text must fill a window.
//
//go:noescape
func classify(text string) (alphanumeric, visible, blank uint64)
