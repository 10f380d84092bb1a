package tokenize_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"lodepipe/stages/stagetest"
	"lodepipe/stages/tokenize"
)

// withVocabulary returns a case whose tokenizer is a folder with a vocab.txt.
func withVocabulary(t *testing.T, change func(*tokenize.Options)) stagetest.Case {
	o := tokenize.Kind.New().(*tokenize.Options)
	o.Tokenizer = t.TempDir()
	if err := os.WriteFile(filepath.Join(o.Tokenizer, "vocab.txt"), []byte("[UNK]\n[CLS]\n[SEP]\na\n##b\n!\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	change(o)
	return stagetest.Case{Stage: o, Input: stagetest.Texts("Ab", nil, "", "a ab! c"), BatchRows: 3}
}

func TestTruncates(t *testing.T) {
	result := stagetest.Run(t, withVocabulary(t, func(o *tokenize.Options) { o.MaxLength = new(4) }))
	stagetest.Want(t, result.Outputs[""], "input_ids", `[[1 3 4 2] (null) [1 2] [1 3 3 2]]`)
	if result.Counts["tokens"] != 10 || result.Counts["truncated"] != 1 {
		t.Errorf("counts are %v", result.Counts)
	}
}

func TestCasedFileWithoutSpecialTokens(t *testing.T) {
	result := stagetest.Run(t, withVocabulary(t, func(o *tokenize.Options) {
		o.Tokenizer, o.Output = filepath.Join(o.Tokenizer, "vocab.txt"), "ids"
		o.Lowercase, o.AddSpecialTokens = new(false), false
	}))
	stagetest.Want(t, result.Outputs[""], "ids", `[[0] (null) [] [3 3 4 5 0]]`)
}

func TestProblems(t *testing.T) {
	for want, change := range map[string]func(*tokenize.Options){
		"no room for text":       func(o *tokenize.Options) { o.MaxLength = new(2) },
		`no column "txt"`:        func(o *tokenize.Options) { o.Column = "txt" },
		"absent.json":            func(o *tokenize.Options) { o.Tokenizer = filepath.Join(o.Tokenizer, "absent.json") },
		"neither a tokenizer.js": func(o *tokenize.Options) { o.Tokenizer = t.TempDir() },
	} {
		if _, err := stagetest.Try(t, withVocabulary(t, change)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
