package tokenizer

import (
	"slices"
	"unicode"
	"unicode/utf8"

	"lodepipe/internal/unitext"
)

type normalizerSpec struct {
	Type        string           `json:"type"`
	Normalizers []normalizerSpec `json:"normalizers"`

	CleanText          bool  `json:"clean_text"`
	HandleChineseChars bool  `json:"handle_chinese_chars"`
	StripAccents       *bool `json:"strip_accents"`
	Lowercase          bool  `json:"lowercase"`
}

var forms = map[string]unitext.Form{"NFC": unitext.NFC, "NFD": unitext.NFD, "NFKC": unitext.NFKC, "NFKD": unitext.NFKD}

func (s *normalizerSpec) build() ([]unitext.Step, error) {
	if s == nil {
		return nil, nil
	}
	u := loadUnicode()
	if form, ok := forms[s.Type]; ok {
		return []unitext.Step{u.inForm(form)}, nil
	}
	switch s.Type {
	case "Sequence":
		return buildAll(s.Normalizers, (*normalizerSpec).build)
	case "Lowercase":
		return []unitext.Step{u.lower.Append}, nil
	case "StripAccents":
		return []unitext.Step{u.without(markClass)}, nil
	case "BertNormalizer":
		return s.bertSteps(u), nil
	}
	return nil, unsupported("normalizer", s.Type)
}

func (s *normalizerSpec) withLowercase() *normalizerSpec {
	if s != nil && s.lowercases() {
		return s
	}
	steps := []normalizerSpec{{Type: "Lowercase"}}
	if s != nil {
		steps = append(steps, *s)
	}
	return &normalizerSpec{Type: "Sequence", Normalizers: steps}
}

func (s normalizerSpec) lowercases() bool {
	return s.Type == "Lowercase" || s.Lowercase || slices.ContainsFunc(s.Normalizers, normalizerSpec.lowercases)
}

func (s *normalizerSpec) bertSteps(u *unicodeTables) (steps []unitext.Step) {
	if s.CleanText {
		steps = append(steps, u.appendClean)
	}
	if s.HandleChineseChars {
		steps = append(steps, u.appendChineseApart)
	}
	if s.StripAccents == nil && s.Lowercase || s.StripAccents != nil && *s.StripAccents {
		steps = append(steps, u.inForm(unitext.NFD), u.without(nonspacingClass))
	}
	if s.Lowercase {
		steps = append(steps, u.lower.Append)
	}
	return steps
}

func (u *unicodeTables) inForm(form unitext.Form) unitext.Step {
	return func(dst []byte, text string) []byte { return u.forms.Append(dst, text, form) }
}

func (u *unicodeTables) without(dropped class) unitext.Step {
	return func(dst []byte, text string) []byte {
		for _, r := range text {
			if !u.is(r, dropped) {
				dst = utf8.AppendRune(dst, r)
			}
		}
		return dst
	}
}

// appendClean drops controls first, so a form feed joins the words around it.
func (u *unicodeTables) appendClean(dst []byte, text string) []byte {
	for _, r := range text {
		switch {
		case u.is(r, controlClass):
		case unicode.IsSpace(r):
			dst = append(dst, ' ')
		default:
			dst = utf8.AppendRune(dst, r)
		}
	}
	return dst
}

func (u *unicodeTables) appendChineseApart(dst []byte, text string) []byte {
	for _, r := range text {
		if u.is(r, chineseClass) {
			dst = append(utf8.AppendRune(append(dst, ' '), r), ' ')
		} else {
			dst = utf8.AppendRune(dst, r)
		}
	}
	return dst
}
