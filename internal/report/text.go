package report

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/bidi"
)

// head is the first n characters of text.
func head(text string, n int) string {
	for at := range text {
		if n--; n < 0 {
			return text[:at]
		}
	}
	return text
}

// tail is the last n characters of text.
func tail(text string, n int) string {
	at := len(text)
	for ; n > 0 && at > 0; n-- {
		_, size := utf8.DecodeLastRuneInString(text[:at])
		at -= size
	}
	return text[at:]
}

// Shorten cuts text after n characters, and shows that it did.
func Shorten(text string, n int) string {
	if start := head(text, n); len(start) < len(text) {
		return start + "…"
	}
	return text
}

// visible spells out the characters that would hide or reorder text. The three
// direction marks stay: Arabic and Hebrew need them, and they act like any letter.
func visible(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) && !strings.ContainsRune("\t\n\r\u200e\u200f\u061c", r) {
			fmt.Fprintf(&out, "‹U+%04X›", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// direction overrules a browser, which goes by the first letter, for a text in both directions: most letters decide.
func direction(text string) string {
	var leftward, rightward int
	for _, r := range text {
		switch properties, _ := bidi.LookupRune(r); properties.Class() {
		case bidi.R, bidi.AL:
			leftward++
		case bidi.L:
			rightward++
		}
	}
	switch {
	case leftward == 0 || rightward == 0:
		return "auto"
	case leftward > rightward:
		return "rtl"
	}
	return "ltr"
}
