package tokenizer

// Encoding is a text or a pair in detail, with one element of each slice for each token.
type Encoding struct {
	IDs, TypeIDs []int32
	Pieces       []string
	// Offsets count code points of the text that the token is from. A template's tokens have {0, 0}.
	Offsets   [][2]int32
	Truncated bool
}

// Truncation says which text of a pair gives way to MaxLength.
type Truncation uint8

// The strategies of `tokenizers`.
const (
	LongestFirst Truncation = iota
	OnlyFirst
	OnlySecond
)
