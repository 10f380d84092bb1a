//go:build !amd64 || purego

package tokenizer

func classify(masks *byteMasks, sets *byteSets, text string) { classifyGo(masks, sets, text) }
