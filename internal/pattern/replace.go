package pattern

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
)

const (
	// All the searches in a text may take patience, and timePerByte more for each byte.
	timePerByte = 10 * time.Microsecond
	stackSlots  = 1 << 24
	maxGrowth   = 64 << 20
)

var (
	patience = 10 * time.Second
	errSlow  = errors.New("backtracks too much")
)

// Replacer is Python's re.sub for one pattern and replacement. Unlike a Pattern
// it backtracks, so it has lookaround and backreferences, and a time limit. It
// is safe for concurrent use.
type Replacer struct {
	source string
	re     *regexp2.Regexp
	pieces []piece
}

// piece is part of a replacement: text, and then a group unless that is negative.
type piece struct {
	text  string
	group int
}

var (
	pythonToken = regexp.MustCompile(`\(\?P<|\(\?P=\w+\)|` + token.String())
	spellings   = map[string]string{
		`(?P<`: `(?<`,
		`\b`:   `(?:(?<=\w)(?!\w)|(?<!\w)(?=\w))`,
		`\B`:   `(?:(?<=\w)(?=\w)|(?<!\w)(?!\w))`,
	}
	// An opening bracket inside a class would start a subtraction.
	classBracket  = regexp.MustCompile(`(?s)\\.|\[`)
	templateToken = regexp.MustCompile(`(?s)\\g<[^>]*>|\\[0-7]{3}|\\0[0-7]?|\\\d\d?|\\.?|\$\d|\$\{|[\x01-\x06]`)
	escapes       = map[string]string{`\\`: `\`, `\a`: "\a", `\b`: "\b", `\f`: "\f", `\n`: "\n", `\r`: "\r", `\t`: "\t", `\v`: "\v", `\$`: "$"}
)

// NewReplacer checks a pattern and its replacement, in which \1 and \g<name> stand for groups.
func NewReplacer(source, with string) (*Replacer, error) {
	respelled := widen(pythonToken.ReplaceAllStringFunc(source, respell))
	re, err := regexp2.Compile(respelled, regexp2.OptionMaintainCaptureOrder(), regexp2.OptionMaxBacktrackingStackSize(stackSlots))
	if err != nil {
		reason, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "error parsing regexp: "), " in `")
		return nil, fmt.Errorf("the pattern %.200q: %.200s", source, reason)
	}
	re.MatchTimeout = patience
	r, done := &Replacer{source: source, re: re}, 0
	for _, span := range templateToken.FindAllStringIndex(with, -1) {
		found := with[span[0]:span[1]]
		next := piece{with[done:span[0]] + escapes[found], -1}
		if escapes[found] == "" {
			if next.group = r.group(found); next.group < 0 {
				return nil, fmt.Errorf(`%q in the replacement is no group of the pattern; write a group as \1 or \g<name> `+
					`inside single quotes, a backslash as \\ and a dollar sign as \$`, found)
			}
		}
		r.pieces, done = append(r.pieces, next), span[1]
	}
	r.pieces = append(r.pieces, piece{with[done:], -1})
	return r, nil
}

// respell writes a token of Python's for regexp2.
func respell(found string) string {
	if name, ok := strings.CutPrefix(found, "(?P="); ok {
		return `\k<` + strings.TrimSuffix(name, ")") + ">"
	} else if found[0] == '[' {
		return "[" + classBracket.ReplaceAllStringFunc(found[1:], func(member string) string {
			return `\` + strings.TrimPrefix(member, `\`)
		})
	}
	return cmp.Or(spellings[found], found)
}

// group finds the group that a token of a replacement refers to, or gives -1.
func (r *Replacer) group(reference string) int {
	name, bracketed := strings.CutPrefix(strings.TrimSuffix(reference, ">"), `\g<`)
	if !bracketed {
		// Python reads \0 and three digits as octal.
		if name = reference[1:]; reference[0] != '\\' || name == "" || len(name) > 2 || name[0] < '1' || name[0] > '9' {
			return -1
		}
	}
	number, err := strconv.Atoi(name)
	if err != nil {
		return r.re.GroupNumberFromName(name)
	} else if number >= len(r.re.GetGroupNumbers()) {
		return -1
	}
	return number
}

// Append appends text with every match replaced. It keeps its working copy of the text in scratch.
func (r *Replacer) Append(dst []byte, text string, scratch *[]rune) ([]byte, error) {
	result, err := r.try(dst, text, scratch)
	if errors.Is(err, errSlow) {
		// The clock also runs while the process is suspended.
		return r.try(dst, text, scratch)
	}
	return result, err
}

func (r *Replacer) try(dst []byte, text string, scratch *[]rune) ([]byte, error) {
	runes := (*scratch)[:0]
	for _, char := range text {
		runes = append(runes, char)
	}
	*scratch = runes
	copyOut := func(start, end int) {
		if len(runes) == len(text) {
			dst = append(dst, text[start:end]...)
		} else {
			dst = append(dst, string(runes[start:end])...)
		}
	}
	deadline, limit := time.Now().Add(r.re.MatchTimeout+time.Duration(len(text))*timePerByte), len(dst)+len(text)+maxGrowth
	done, late := 0, false
	err := r.re.FindRunesMatches(runes, 0, func(match regexp2.MatchView) bool {
		start, length, _ := match.GroupRange(0)
		copyOut(done, start)
		for _, piece := range r.pieces {
			dst = append(dst, piece.text...)
			if at, size, ok := match.GroupRange(piece.group); ok && len(dst) <= limit {
				copyOut(at, at+size)
			}
		}
		done, late = start+length, time.Until(deadline) < 0
		return !late && len(dst) <= limit
	})
	switch {
	case err != nil || late:
		return dst, fmt.Errorf("the pattern %.200q %w on a text of %d bytes; simplify it, or cut the text", r.source, errSlow, len(text))
	case len(dst) > limit:
		return dst, fmt.Errorf("replacing %.200q adds more than the limit of %d MiB to one text", r.source, maxGrowth>>20)
	case done == 0:
		return append(dst, text...), nil
	}
	copyOut(done, len(runes))
	return dst, nil
}
