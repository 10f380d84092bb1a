package textfile

import "bytes"

// CountLines counts the line ends in data.
func CountLines(data []byte) int64 {
	n := bytes.Count(data, []byte("\n"))
	if returns := bytes.Count(data, []byte("\r")); returns > 0 {
		n += returns - bytes.Count(data, []byte("\r\n"))
	}
	return int64(n)
}

// NextLine returns the offset after the first line end at or after i, or len(data).
func NextLine(data []byte, i int) int {
	n := bytes.IndexAny(data[i:], "\r\n")
	if n < 0 {
		return len(data)
	}
	if i += n + 1; data[i-1] == '\r' && i < len(data) && data[i] == '\n' {
		i++
	}
	return i
}

// LastLine is the Cutter of formats with one record to a line.
func LastLine(data []byte, _ bool) int {
	for i := len(data); i > 0; i-- {
		// A CR at the very end may be half of a CRLF.
		if data[i-1] == '\n' || data[i-1] == '\r' && i < len(data) {
			return i
		}
	}
	return 0
}

// Ones has a one in each byte, so Ones*c repeats c across a word.
const Ones = 0x0101010101010101

// Below sets the top bit of the lowest byte of word that is less than limit.
// Bits above that one mean nothing. With a limit of 1 it finds a zero byte.
func Below(word, limit uint64) uint64 {
	return (word - Ones*limit) &^ word & (Ones * 0x80)
}
