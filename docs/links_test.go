// Package docs has only tests, which hold the manual and the examples to the product.
package docs

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	fenced  = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	link    = regexp.MustCompile("`[^`\n]*`|\\]\\(([^)\\s]+)\\)") // a code span holds no link
	heading = regexp.MustCompile(`(?m)^#+ (.*)`)
	// GitHub drops these from a heading to make its anchor.
	punctuation = regexp.MustCompile(`[^\pL\pN_ -]`)
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Fatalf("%s matches nothing: %v", pattern, err)
	}
	return paths
}

func pages(t *testing.T) []string { return append(glob(t, "../*.md"), glob(t, "*.md")...) }

func prose(t *testing.T, page string) string { return fenced.ReplaceAllString(read(t, page), "") }

func anchors(t *testing.T, page string) (found []string) {
	for _, match := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		found = append(found, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return found
}

func TestLinks(t *testing.T) {
	for _, page := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(prose(t, page), -1) {
			if match[1] == "" || strings.Contains(match[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(match[1], "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s: %v", page, match[1], err)
			} else if anchor != "" && !slices.Contains(anchors(t, target), anchor) {
				t.Errorf("%s links to %s, but that page has only %v", page, match[1], anchors(t, target))
			}
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	readme := read(t, "../README.md")
	for _, page := range glob(t, "*.md") {
		if !strings.Contains(readme, "(docs/"+page+")") {
			t.Errorf("README.md has no link to docs/%s", page)
		}
	}
}

func TestTheExampleStageIsTheCompiledOne(t *testing.T) {
	var sources []string
	for _, path := range glob(t, "../examples/linecount/*.go") {
		sources = append(sources, read(t, path))
	}
	for _, block := range fenced.FindAllStringSubmatch(read(t, "extending.md"), -1) {
		if block[1] == "go" && !strings.Contains(strings.Join(sources, ""), block[2]) {
			t.Errorf("examples/linecount does not hold this code of extending.md:\n%s", block[2])
		}
	}
}
