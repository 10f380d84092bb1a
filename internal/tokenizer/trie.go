package tokenizer

import (
	"maps"
	"slices"
)

// trie is a double array: the child of node n by byte b is nodes[n].base+b, if
// that node's parent is n.
type trie struct {
	nodes []trieNode
	// free is where the search for an unused node starts.
	free int
}

type trieNode struct {
	base, parent int32
	// value is one more than that of the key that ends here, or zero.
	value int32
}

const (
	// The root follows a page of unused nodes, so that no base is negative.
	trieRoot = 256
	// noNode has no children.
	noNode = 1
	// crowded is how far back from the end a node with several children looks for room.
	crowded = 1024
)

func newTrie(values map[string]int32) *trie {
	t := &trie{nodes: make([]trieNode, 2*trieRoot+1), free: trieRoot + 1}
	type branch struct {
		node, depth int
		keys        []string
	}
	var labels []int
	for pending := []branch{{trieRoot, 0, slices.Sorted(maps.Keys(values))}}; len(pending) > 0; {
		b := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if len(b.keys) > 0 && len(b.keys[0]) == b.depth {
			t.nodes[b.node].value = values[b.keys[0]] + 1
			b.keys = b.keys[1:]
		}
		if len(b.keys) == 0 {
			continue
		}
		labels = labels[:0]
		children := len(pending)
		for start, i := 0, 1; i <= len(b.keys); i++ {
			if label := b.keys[start][b.depth]; i == len(b.keys) || b.keys[i][b.depth] != label {
				labels = append(labels, int(label))
				pending = append(pending, branch{depth: b.depth + 1, keys: b.keys[start:i]})
				start = i
			}
		}
		base := t.findRoom(labels)
		t.nodes[b.node].base = int32(base)
		for i, label := range labels {
			t.nodes[base+label].parent = int32(b.node)
			pending[children+i].node = base + label
		}
	}
	return t
}

// findRoom returns a base at which the nodes of all the labels are unused.
func (t *trie) findRoom(labels []int) int {
	for t.free < len(t.nodes) && t.nodes[t.free].parent != 0 {
		t.free++
	}
	first := t.free
	if len(labels) > 1 {
		first = max(first, len(t.nodes)-crowded)
	}
	for base := first - labels[0]; ; base++ {
		for len(t.nodes) < base+256 {
			t.nodes = append(t.nodes, trieNode{})
		}
		if !slices.ContainsFunc(labels, func(label int) bool { return t.nodes[base+label].parent != 0 }) {
			return base
		}
	}
}

// child returns the node that a byte leads to, or noNode.
func (t *trie) child(node int32, b byte) int32 {
	if next := t.nodes[node].base + int32(b); t.nodes[next].parent == node {
		return next
	}
	return noNode
}

// longest finds the longest start of text that completes a key from node. Its length is zero if none does.
func (t *trie) longest(node int32, text string) (value int32, length int) {
	for i := range len(text) {
		if node = t.child(node, text[i]); node == noNode {
			break
		}
		if found := t.nodes[node].value; found != 0 {
			value, length = found-1, i+1
		}
	}
	return value, length
}
