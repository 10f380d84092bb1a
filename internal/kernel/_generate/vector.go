package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// vectors are worked on in step, which hides each instruction's latency.
type vectors []VecVirtual

// operand is a value for each of the vectors.
type operand func(i int) Op

func (v vectors) at(i int) Op { return v[i] }

func same(op Op) operand { return func(int) Op { return op } }

func fresh(n int) vectors {
	v := make(vectors, n)
	for i := range v {
		v[i] = YMM()
	}
	return v
}

func filled(n int, with operand) vectors {
	v := fresh(n)
	for i := range v {
		VMOVUPS(with(i), v[i])
	}
	return v
}

// apply combines each vector with an operand, in place.
func (v vectors) apply(instruction func(...Op), with operand) vectors {
	for i := range v {
		instruction(with(i), v[i], v[i])
	}
	return v
}

// into combines each vector with an operand, into new vectors.
func (v vectors) into(instruction func(...Op), with operand) vectors {
	results := fresh(len(v))
	for i := range v {
		instruction(with(i), v[i], results[i])
	}
	return results
}

func (v vectors) store(to operand) {
	for i := range v {
		VMOVUPS(v[i], to(i))
	}
}

// fold combines the vectors into four lanes.
func (v vectors) fold(instruction func(...Op)) Register {
	for len(v) > 1 {
		v = v[:len(v)/2].apply(instruction, v[len(v)/2:].at)
	}
	high := XMM()
	VEXTRACTF128(U8(1), v[0], high)
	instruction(high, v[0].AsX(), high)
	return high
}

// Lane orders for VPERMILPS.
const swapPairs, swapNeighbours = 0x4e, 0xb1

func combineLanes(instruction func(...Op), order uint8, x Register) {
	swapped := XMM()
	VPERMILPS(U8(order), x, swapped)
	instruction(swapped, x, x)
}

// reduce combines all lanes of the vectors.
func (v vectors) reduce(instruction func(...Op)) Register {
	x := v.fold(instruction)
	combineLanes(instruction, swapPairs, x)
	combineLanes(instruction, swapNeighbours, x)
	return x
}

func result(x Register, index int) {
	basic, err := ReturnIndex(index).Resolve()
	if err != nil {
		panic(err)
	}
	VMOVSS(x, basic.Addr)
}

// spread fills one vector with a word.
func spread(from Op) vectors {
	v := fresh(1)
	VBROADCASTSS(from, v[0])
	return v
}

func broadcast(from Op) operand { return same(spread(from)[0]) }

// constants holds each distinct vector that the code refers to. They are declared at the end of the file.
var constants [][8]uint32

func lanes(values [8]uint32) operand {
	index := len(constants)
	for i, known := range constants {
		if known == values {
			index = i
		}
	}
	if index == len(constants) {
		constants = append(constants, values)
	}
	return same(NewDataAddr(NewStaticSymbol("constants"), 32*index))
}

func bits(word uint32) operand {
	return lanes([8]uint32{word, word, word, word, word, word, word, word})
}

func float(value float32) operand { return bits(math.Float32bits(value)) }

func declareConstants() {
	GLOBL("constants", RODATA|NOPTR)
	for i, values := range constants {
		for j := 0; j < 8; j += 2 {
			DATA(32*i+4*j, U64(uint64(values[j])|uint64(values[j+1])<<32))
		}
	}
}

var loops int

// cursor is a place in the slices of a function, counted in elements.
type cursor struct{ index Register }

func base(param string) Register { return Load(Param(param).Base(), GP64()) }

// in addresses consecutive vectors of a slice whose elements have this size.
func (c cursor) in(slice Register, size uint8) operand {
	return func(i int) Op { return Mem{Base: slice, Index: c.index, Scale: size, Disp: 32 * i} }
}

// sweep covers the slice x with steps of each of these numbers of vectors in turn.
func sweep(body func(c cursor, n int), steps ...int) {
	c, length := cursor{GP64()}, Load(Param("x").Len(), GP64())
	XORQ(c.index, c.index)
	for _, n := range steps {
		loops++
		loop, done := fmt.Sprint("loop", loops), fmt.Sprint("done", loops)
		last := GP64()
		LEAQ(Mem{Base: length, Disp: -8 * n}, last)
		CMPQ(c.index, last)
		JGT(LabelRef(done))
		Label(loop)
		body(c, n)
		ADDQ(U8(8*n), c.index)
		CMPQ(c.index, last)
		JLE(LabelRef(loop))
		Label(done)
	}
}
