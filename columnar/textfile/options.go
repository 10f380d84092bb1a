package textfile

// Options say how a file's bytes become text.
type Options struct {
	// Encoding is a WHATWG label such as "windows-1252". The default is UTF-8. A byte order mark overrides it.
	Encoding string
	// Compression is "", "gzip" or "zstd".
	Compression string
}
