package report

import "strings"

// Plain spells a table's cell for a terminal. It escapes nothing.
func Plain(cell any) string {
	s := spell(cell)
	return strings.TrimSuffix(s.Text+" "+s.Aside, " ")
}
