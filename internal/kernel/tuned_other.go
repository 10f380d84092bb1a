//go:build !amd64

package kernel

func tuned() []*CPU { return nil }
