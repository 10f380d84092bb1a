package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"lodepipe/runner"
)

// status shows progress and log lines. On a terminal, progress is one line that
// is redrawn. Elsewhere it is a plain line now and then.
type status struct {
	mu  sync.Mutex
	out io.Writer
	// json makes every line a JSON object.
	json bool
	// columns gives the terminal's current width, and is nil for anything else.
	columns        func() int
	drawn          bool
	started, shown time.Time
}

func newStatus(out *os.File) *status {
	s := &status{out: out, started: time.Now(), shown: time.Now()}
	if fd := int(out.Fd()); term.IsTerminal(fd) && os.Getenv("TERM") != "dumb" {
		s.columns = func() int {
			if columns, _, err := term.GetSize(fd); err == nil && columns > 0 {
				return columns
			}
			return 80
		}
	}
	return s
}

const eraseLine = "\r\x1b[K"

func (s *status) erase() {
	if s.drawn {
		fmt.Fprint(s.out, eraseLine)
		s.drawn = false
	}
}

func (s *status) clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
}

func (s *status) log(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.print("log", object{"message": line}, printableLines(line))
}

// fail reports why the command ends, and returns its exit status.
func (s *status) fail(exit int, message string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.print("error", object{"exit_status": exit, "message": strings.TrimPrefix(message, errorPrefix)}, printableLines(message))
	return exit
}

func (s *status) print(kind string, fields object, text string) {
	if s.erase(); s.json {
		printJSON(s.out, kind, fields)
	} else {
		fmt.Fprintln(s.out, text)
	}
}

func (s *status) progress(p runner.Progress) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.columns != nil && !s.json {
		// A line that wraps could not be redrawn.
		fmt.Fprint(s.out, eraseLine+shorten(progressLine(p, true), s.columns()-1))
		s.drawn = true
		return
	}
	// Lines thin out to one a minute, so that a night's log stays short.
	if pause := min(max(3*time.Second, time.Since(s.started)/20), time.Minute); time.Since(s.shown) >= pause {
		s.print("progress", progressJSON(p), progressLine(p, false))
		s.shown = time.Now()
	}
}

// progressLine puts the stages last, since a narrow terminal cuts the end off.
func progressLine(p runner.Progress, withBar bool) string {
	parts := []string{fmt.Sprintf("[%d/%d]", p.Phase, p.Phases)}
	if p.Total > 0 {
		done := min(1, float64(p.Rows)/float64(p.Total))
		if withBar {
			const cells = 10
			parts = append(parts, strings.Repeat("█", int(done*cells))+strings.Repeat("░", cells-int(done*cells)))
		}
		parts = append(parts, fmt.Sprintf("%d%%", int(done*100)))
	}
	figures := []string{counted(p.Rows, "row")}
	if fresh := p.Rows - p.Resumed; fresh > 0 && p.Elapsed > 0 {
		rate := float64(fresh) / p.Elapsed.Seconds()
		if rate < 10 {
			figures = append(figures, fmt.Sprintf("%.2f/s", rate))
		} else {
			figures = append(figures, humanize.Comma(int64(rate))+"/s")
		}
		if p.Total > p.Rows {
			left := time.Duration(float64(p.Total-p.Rows) / rate * float64(time.Second))
			figures = append(figures, max(time.Second, left.Round(time.Second)).String()+" left")
		}
	}
	return strings.Join(parts, " ") + " " + strings.Join(figures, ", ") + ": " + strings.Join(p.Stages, " > ")
}
