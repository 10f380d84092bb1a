package model

import (
	"math"
	"os"
	"slices"
	"testing"

	"lodepipe/internal/hub"
)

func TestBatchesHoldEachSequenceOnceAndNeedNoPadding(t *testing.T) {
	sequences := [][]int32{{1, 2}, nil, {1, 2, 3, 4, 5}, {3, 4}, {1, 2}, {5, 6}, {7}}
	var got [][]int
	for _, batch := range batches(sequences, 4) {
		var rows []int
		for _, group := range batch {
			rows = append(rows, group.rows...)
		}
		got = append(got, rows)
	}
	if want := [][]int{{2}, {0, 4, 3}, {5}, {6}}; !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("batches = %v, want %v", got, want)
	}
}

func TestEveryTruncationOfSafetensorsIsRefused(t *testing.T) {
	content, err := os.ReadFile("../../oracles/frozen/embed/square.safetensors")
	if err != nil {
		t.Fatal(err)
	}
	for size := range len(content) + 1 {
		file, err := parseSafetensors(content[:size])
		if err == nil {
			_, err = file.floats("linear.weight", 8, 8)
		}
		if (err == nil) != (size == len(content)) {
			t.Errorf("%d of %d bytes: error = %v", size, len(content), err)
		}
	}
}

func TestHalfToFloat(t *testing.T) {
	for half, want := range map[uint16]float64{0x3c00: 1, 0xc000: -2, 0x7bff: 65504, 0x0001: 0x1p-24, 0xfc00: math.Inf(-1)} {
		if got := halfToFloat(half); float64(got) != want {
			t.Errorf("%#x = %v, want %v", half, got, want)
		}
	}
}

func TestPromptFamilies(t *testing.T) {
	for name, needs := range map[string]bool{
		"intfloat/e5-small-v2": true, "Xenova/multilingual-e5-large": true, "models/e5-base/": true, "models/e5_small_v2_onnx": true,
		"nomic-ai/nomic-embed-text-v1.5": true, "intfloat/multilingual-e5-large-instruct": false, "runs/3fe5-base": false,
	} {
		source := &Source{Repo: &hub.Repo{Name: name}}
		if _, _, err := source.choosePrompts(modules{}, Options{}); (err != nil) != needs {
			t.Errorf("%s: error = %v", name, err)
		}
		if prompt, query, err := source.choosePrompts(modules{}, Options{Prompt: new("")}); err != nil || prompt+query != "" {
			t.Errorf("%s with no prompt: %q, %q, %v", name, prompt, query, err)
		}
	}
}
