package report

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

var (
	//go:embed page.html.tmpl
	pageTemplate string
	//go:embed page.css
	pageStyle string
)

// HTML renders a page that needs no other file and runs no script.
func HTML(page Page) ([]byte, error) {
	parsed, err := template.New("page").Funcs(template.FuncMap{
		"text": visible, "direction": direction, "shorten": Shorten, "count": humanize.Comma, "brief": brief,
		"graph": drawGraph, "plot": drawHistogram, "duration": duration, "percent": Percent, "kind": cellKind, "joined": joined,
		"size":  func(n int64) string { return humanize.IBytes(uint64(n)) },
		"px":    func(x float64) string { return strconv.FormatFloat(x, 'f', 1, 64) },
		"style": func() template.CSS { return template.CSS(pageStyle) },
		"policy": func() string {
			sum := sha256.Sum256([]byte(pageStyle))
			return "default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
		},
	}).Parse(pageTemplate)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = parsed.Execute(&out, page)
	return out.Bytes(), err
}

// Percent spells a share so that only none is 0% and only all is 100%.
func Percent(share Share) string {
	switch {
	case share > 0 && share < 0.001:
		return "<0.1%"
	case share > 0.999 && share < 1:
		return ">99.9%"
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}

// brief fits a count above a bar.
func brief(n int64) string {
	if n < 10_000 {
		return humanize.Comma(n)
	}
	value, prefix := humanize.ComputeSI(float64(n))
	return strconv.FormatFloat(value, 'g', 3, 64) + prefix
}

func duration(d time.Duration) string {
	if d >= time.Minute {
		return d.Round(time.Second).String()
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

func cellKind(cell any) string {
	switch cell.(type) {
	case int64:
		return "number"
	case Share:
		return "share"
	case Excerpt:
		return "excerpt"
	}
	return "name"
}

func joined(spans []Span) string {
	var text strings.Builder
	for _, span := range spans {
		text.WriteString(span.Text)
	}
	return text.String()
}
