package jobs

import (
	"cmp"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"lodepipe/columnar/storage"
)

var (
	// secretName leaves out a bare `key`, which is usually a column.
	secretName = regexp.MustCompile(`(?i)(token|secret|passw(or)?d|passphrase|credentials?|(api|access|secret|private|account)[_-]?key|(^|[_-])(auth|pass))$`)
	// urlSecret captures a URL's password, or a signature or token in its query.
	urlSecret = regexp.MustCompile(`(?i)://[^/\s:@]*:([^/\s]+)@|[?&][\w-]*(?:sig|signature|token|credential|key|password)=([^&\s"']+)`)
)

// masks maps text that must not be shown to what stands for it.
type masks map[string]string

// hide records the forms in which a message may repeat a value.
func (m masks) hide(value, shown string) {
	quoted := strconv.Quote(value)
	for _, form := range []string{value, quoted[1 : len(quoted)-1], storage.Clean(value)} {
		if strings.Trim(form, "./ ") != "" && m[form] == "" {
			m[form] = shown
		}
	}
}

// hideSecrets hides a value whose variable is named like a secret, and the secrets of any URL in it.
func (m masks) hideSecrets(name, value string) {
	if secretName.MatchString(name) && !strings.Contains(value, "${") {
		m.hide(value, "${"+name+"}")
		// YAML doubles a quote, and indents each line of a block. A short line is only punctuation.
		m.hide(strings.ReplaceAll(value, "'", "''"), "${"+name+"}")
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= 4 {
				m.hide(line, "${"+name+"}")
			}
		}
	}
	for _, found := range urlSecret.FindAllStringSubmatch(value, -1) {
		if secret := found[1] + found[2]; !strings.Contains(secret, "${") {
			m.hide(secret, "***")
		}
	}
}

// findSecrets looks at what the user wrote out, in the spec and with --set.
func findSecrets(text string, vars *node, set map[string]string) masks {
	m := masks{}
	m.hideSecrets("", text)
	for _, p := range cmp.Or(vars, &node{}).pairs {
		m.hideSecrets(p.key.written, p.value.written)
	}
	for _, name := range slices.Sorted(maps.Keys(set)) {
		m.hideSecrets(name, set[name])
		// The shell may have filled it in, as with --set a=$HF_TOKEN. A short value is a switch, such as USE_AUTH=1.
		for _, variable := range os.Environ() {
			if key, value, _ := strings.Cut(variable, "="); secretName.MatchString(key) && len(value) >= 8 && strings.Contains(set[name], value) {
				m.hide(value, "${env."+key+"}")
			}
		}
	}
	return m
}

func (m masks) apply(text string) string {
	if len(m) == 0 {
		return text
	}
	values := slices.SortedFunc(maps.Keys(m), func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for i, value := range values {
		values[i] = regexp.QuoteMeta(strings.ToValidUTF8(value, "\uFFFD"))
		// A value such as 2 or "en" is hidden as a word, but not inside int32 or "length".
		if len(value) < 6 && isName(value) {
			values[i] = `\b` + values[i] + `\b`
		}
	}
	return regexp.MustCompile(strings.Join(values, "|")).ReplaceAllStringFunc(text, func(value string) string {
		return cmp.Or(m[value], "${env}")
	})
}

// Redact puts ${env.NAME} back wherever text holds a value that the spec took from the
// environment, since that is where secrets are kept. It also hides secrets that were written out.
func (s *Spec) Redact(text string) string { return s.hidden.apply(text) }

// Written is a job as the user gave it, less its secrets.
type Written struct {
	// Spec is the file's text, with no variable filled in.
	Spec string `json:"spec"`
	// Set holds the values from --set.
	Set map[string]string `json:"set,omitempty"`
}

// hideAndSubstitute fills in the variables, and notes what Redact hides and what may be recorded.
func (s *Spec) hideAndSubstitute(root *node, text string, set map[string]string) {
	secrets := findSecrets(text, root.get("vars"), set)
	s.hidden = substituteVariables(root, set, &s.found)
	maps.Copy(s.hidden, secrets)
	s.written = Written{Spec: secrets.apply(text), Set: map[string]string{}}
	for name, value := range set {
		s.written.Set[name] = s.Redact(value)
	}
	s.given, s.hasSecrets = Written{text, set}, len(secrets) > 0
}

// Portable returns what Parse needs to give this spec in another process, which fills in ${env.NAME}
// from its own environment. That may be stored, so a spec in which a secret is written out gives Problems.
func (s *Spec) Portable() (path string, given Written, err error) {
	if s.hasSecrets {
		return "", Written{}, Problems{{File: s.path, Message: "the job or a --set value holds what looks like a secret (a URL's password or signature, " +
			"or a variable named like a token or password), which would be stored for the workers; " +
			"write ${env.NAME} in the job, and set that here and on every worker"}}
	}
	return s.path, s.given, nil
}
