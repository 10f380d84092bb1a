//go:build !amd64 || purego

package tokenizer

func classify(text string) (alphanumeric, visible, blank uint64) { return classifyGo(text) }
