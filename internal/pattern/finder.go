package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
)

// Finder is Python's re.findall. Unlike a Pattern it backtracks, so it has
// lookaround and backreferences, and a time limit. It is safe for concurrent use.
type Finder struct{ re *regexp2.Regexp }

// findPatience is how long one search may take. All the searches in a text may take that and findTimePerRune.
const (
	findPatience    = 20 * time.Second
	findTimePerRune = 10 * time.Microsecond
)

var (
	leadingFlags = regexp.MustCompile(`^\(\?([aiLmsux]+)\)`)
	// unlikePython is what the engine would read in another way.
	unlikePython = regexp.MustCompile(`\\[^AbBdDsSwWZafnrtuvx\W0-9_]|\(\?[ims]*[aLx]`)
	escapedSlash = strings.NewReplacer(`\\`, "")
	wordEdge     = map[string]string{`\b`: `(?:(?<=\w)(?!\w)|(?<!\w)(?=\w))`, `\B`: `(?:(?<=\w)(?=\w)|(?<!\w)(?!\w))`}
)

// CompileFinder checks a pattern in Python's syntax, with at most one capturing group.
func CompileFinder(source string) (*Finder, error) {
	if found := unlikePython.FindString(escapedSlash.Replace(source)); found != "" {
		return nil, fmt.Errorf("%s is not supported", found)
	}
	source = leadingFlags.ReplaceAllStringFunc(source, func(flags string) string {
		return strings.TrimPrefix(strings.ReplaceAll(flags, "u", ""), "(?)")
	})
	source = token.ReplaceAllStringFunc(source, func(found string) string {
		if edge, ok := wordEdge[found]; ok {
			return edge
		} else if found[0] != '[' {
			return found
		}
		// The engine would read a bracket inside a class as a subtraction.
		return "[" + escapeOrBracket.ReplaceAllStringFunc(found[1:], func(s string) string { return `\` + strings.TrimPrefix(s, `\`) })
	})
	re, err := regexp2.Compile(widen(source), regexp2.OptionMaxBacktrackingStackSize(1<<26))
	if err != nil {
		// The rest of the message quotes the respelled pattern.
		message, _, _ := strings.Cut(err.Error(), " in `")
		return nil, errors.New(message)
	} else if len(re.GetGroupNumbers()) > 2 {
		return nil, errors.New("it has more than one capturing group; write the others as (?:...)")
	}
	re.MatchTimeout = findPatience
	return &Finder{re}, nil
}

var escapeOrBracket = regexp.MustCompile(`(?s)\\.|\[`)

// FindAll reports each match or, if the pattern has one, its group.
func (f *Finder) FindAll(text []rune, found func(start, end int)) error {
	deadline, inTime, empty := time.Now().Add(findPatience+time.Duration(len(text))*findTimePerRune), true, false
	err := f.re.FindRunesMatches(text, 0, func(match regexp2.MatchView) bool {
		_, whole, _ := match.GroupRange(0)
		start, length, _ := match.GroupRange(match.GroupCount() - 1)
		found(max(start, 0), max(start, 0)+length)
		// After an empty match, Python and the engine go on from different places.
		empty, inTime = whole == 0, time.Until(deadline) > 0
		return inTime && !empty
	})
	if empty {
		return errors.New("the pattern matches the empty text; make it take at least one character")
	} else if err != nil || !inTime {
		return fmt.Errorf("the pattern backtracks too much on a text of %d characters; simplify it", len(text))
	}
	return nil
}
