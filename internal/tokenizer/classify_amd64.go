//go:build !purego

package tokenizer

import "golang.org/x/sys/cpu"

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

// classify is classifyGo. text must fill a window.
func classify(masks *byteMasks, sets *byteSets, text string) {
	if hasAVX2 {
		classifyAVX2(masks, sets, text)
	} else {
		classifyGo(masks, sets, text)
	}
}

//go:noescape
func classifyAVX2(masks *byteMasks, sets *byteSets, text string)
