package shingle

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"lodepipe/internal/unitext"
)

// block is the bytes that one mask of word edges covers.
const block = 64

// fold returns the normalized words of a text, parted by zeros and by the
// text's own spaces, and padded with zeros for hashWords.
//
// Nothing in NFKC or lowercasing reaches across a space. So a table does for
// most characters, and only a hard one's run between spaces is normalized in full.
func (s *Shingler) fold(text string) []byte {
	dst := s.folded[:0]
	for {
		var done int
		if dst, done = appendFolded(dst, text, false); done == len(text) {
			break
		}
		start, end := strings.LastIndexByte(text[:done], ' ')+1, len(text)
		if space := strings.IndexByte(text[done:], ' '); space >= 0 {
			end = done + space
		}
		dst, _ = appendFolded(dst[:bytes.LastIndexByte(dst, ' ')+1], s.scratch.Apply(tidy[:2], text[start:end]), true)
		text = text[end:]
	}
	s.folded = append(dst, make([]byte, block+16)...)
	return s.folded
}

// appendFolded folds a text that starts between words. Unless the text is
// normalized, it stops at a hard character. It says how far it came.
func appendFolded(dst []byte, text string, normalized bool) (_ []byte, i int) {
	table, n := loadCharacters(), len(dst)
	dst = slices.Grow(dst, 2*len(text)+8)
	dst = dst[:cap(dst)]
	// word is the role of the current word's last letter. One that is alone has a zero after it already.
	word, class := separator, uint8(0)
	for i < len(text) {
		var r rune
		size := 1
		switch lead := text[i]; {
		case lead < utf8.RuneSelf && i+8 <= len(text) && text[i+1] < utf8.RuneSelf:
			for size = 8; size == 8 && i+8 <= len(text); i, n = i+size, n+size {
				eight := unitext.Load8(text[i:])
				// Small letters, digits and the space all have the bit that lowers a capital.
				lower := eight | unitext.LowBits*0x20
				kept := unitext.Between(lower, 'a', 'z') | unitext.Between(eight, '0', '9') | unitext.Between(eight, ' ', ' ')
				binary.LittleEndian.PutUint64(dst[n:], lower&(kept-kept>>7))
				if high := eight & unitext.HighBits; high != 0 {
					size = bits.TrailingZeros64(high) >> 3
				}
			}
			if word, class = separator, 0; dst[n-1] > ' ' {
				word = letter
			}
			continue
		case lead == ' ':
			dst[n], word, class = ' ', separator, 0
			i, n = i+1, n+1
			continue
		case lead-0xC2 < 0xE0-0xC2 && i+1 < len(text) && text[i+1]&0xC0 == 0x80:
			r, size = rune(lead&0x1F)<<6|rune(text[i+1]&0x3F), 2
		case lead&0xF0 == 0xE0 && i+2 < len(text) && text[i+1]&0xC0 == 0x80 && text[i+2]&0xC0 == 0x80 && (lead > 0xE0 || text[i+1] >= 0xA0):
			r, size = rune(lead&0x0F)<<12|rune(text[i+1]&0x3F)<<6|rune(text[i+2]&0x3F), 3
		default:
			r, size = utf8.DecodeRuneInString(text[i:])
		}
		c := table.Get(r)
		if (c.hard || c.class != 0 && c.class < class) && !normalized {
			break
		}
		i, class = i+size, c.class
		switch {
		case c.role == letter:
			binary.LittleEndian.PutUint32(dst[n:], c.encoded)
			n, word = n+int(c.size), letter
		case c.role == alone:
			dst[n] = 0
			binary.LittleEndian.PutUint32(dst[n+1:], c.encoded)
			n, word = n+int(c.size)+2, alone
			dst[n-1] = 0
		case c.role == separator || word == separator:
			dst[n] = 0
			n, word = n+1, separator
		case word == letter:
			binary.LittleEndian.PutUint32(dst[n:], c.encoded)
			n += int(c.size)
		default:
			binary.LittleEndian.PutUint32(dst[n-1:], c.encoded)
			n += int(c.size)
			dst[n-1] = 0
		}
	}
	return dst[:n], i
}

// wordBits has a bit for each of eight folded bytes that is part of a word.
func wordBits(folded []byte) uint64 {
	eight := binary.LittleEndian.Uint64(folded)
	inWord := (eight&^unitext.HighBits + unitext.LowBits*(0x7f-' ') | eight) & unitext.HighBits
	return inWord * 0x0002040810204081 >> 56
}

// firstBytes[n] keeps the first n of 16 bytes.
var firstBytes = func() (masks [17][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*n) - 1, 1<<(8*max(0, n-8)) - 1}
	}
	return masks
}()

// hashWords sets hashes to those of the words of a folded text.
func (s *Shingler) hashWords(folded []byte) {
	edges, carry := s.edges[:0], uint64(0)
	for at := 0; at+block < len(folded); at += block {
		b := (*[block]byte)(folded[at:])
		inWord := wordBits(b[0:]) | wordBits(b[8:])<<8 | wordBits(b[16:])<<16 | wordBits(b[24:])<<24 |
			wordBits(b[32:])<<32 | wordBits(b[40:])<<40 | wordBits(b[48:])<<48 | wordBits(b[56:])<<56
		for changes := inWord ^ (inWord<<1 | carry); changes != 0; changes &= changes - 1 {
			edges = append(edges, at+bits.TrailingZeros64(changes))
		}
		carry = inWord >> 63
	}
	hashes := slices.Grow(s.hashes[:0], len(edges)/2)[:len(edges)/2]
	for i := range hashes {
		start, end := edges[2*i], edges[2*i+1]
		if end-start > 16 {
			hashes[i] = xxh3.Hash(folded[start:end])
			continue
		}
		word, mask := folded[start:start+16], &firstBytes[end-start]
		// Each constant has a byte that UTF-8 lacks, so neither factor is zero.
		high, low := bits.Mul64(binary.LittleEndian.Uint64(word)&mask[0]^0xa0761d64f8bd642f, binary.LittleEndian.Uint64(word[8:])&mask[1]^0xe7037ed1a0f928db)
		hashes[i] = high ^ low
	}
	s.edges, s.hashes = edges, hashes
}
