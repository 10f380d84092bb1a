package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const pairedWords = 8

// sumPairs is Winograd's inner product: ab + cd = (a+d)(c+b) - ac - bd. It
// halves the multiplications, which only two of a core's four vector ports can
// do. The sums of ac and of bd follow each row and each column.
//
// The depth comes in blocks, and between them the integer sums wait in dst.
func (k tile) sumPairs(dst Register) {
	eachRow := func(at Register, emit func(r int, row operand)) {
		for r := range k.rows {
			emit(r, func(c int) Op { return Mem{Base: at, Disp: c * k.bytes} })
			ADDQ(slot("dstStride"), at)
		}
	}
	copyOfDst := func() Register {
		at := GP64()
		MOVQ(dst, at)
		return at
	}
	eachRow(copyOfDst(), func(_ int, row operand) {
		PREFETCHT0(row(0))
		PREFETCHT0(row(k.columns - 1))
	})
	k.each(func(r, c int) { k.zero(k.sums[r][c]) })
	count := load("words")

	Label("pairs")
	PREFETCHT1(Mem{Base: k.ahead})
	for word := 0; word < pairedWords; word += 2 {
		bs := k.loadRow(k.rightAt(word, 0))
		for r := range k.rows {
			a, c := spread(k.leftAt(r, word)), spread(k.leftAt(r, word+1))
			for column, sum := range k.sums[r] {
				product := a.into(VPADDW, same(k.rightAt(word+1, column)))
				VPADDD(product.apply(VPMADDWD, c.into(VPADDW, same(bs[column])).at)[0], sum, sum)
			}
		}
	}
	k.advance(pairedWords, pairedWords)
	ADDQ(U8(32), k.ahead)
	SUBQ(U8(pairedWords), count)
	JGT(LabelRef("pairs"))

	CMPB(slot("first"), U8(0))
	JNE(LabelRef("summed"))
	eachRow(copyOfDst(), func(r int, row operand) { k.sums[r].apply(VPADDD, row) })
	Label("summed")
	CMPB(slot("last"), U8(0))
	JNE(LabelRef("whole"))
	eachRow(dst, func(r int, row operand) { k.sums[r].store(row) })
	JMP(LabelRef("stored"))
	Label("whole")
	for r := range k.rows {
		k.sums[r].apply(VPSUBD, broadcast(k.leftAt(r, 0))).apply(VPSUBD, func(c int) Op { return k.rightAt(0, c) })
	}
}

func pairProducts() {
	function("pairProductsAVX2", "(x []uint32) (sum uint32)")
	x, sums := base("x"), filled(1, bits(0))
	sweep(func(c cursor, n int) {
		v := filled(n, c.in(x, 4))
		sums.apply(VPADDD, v.into(VPSRLQ, same(U8(32))).apply(VPMADDWD, v.at).at)
	}, 1)
	sum := GP32()
	VMOVD(sums.reduce(VPADDD), sum)
	Store(sum, ReturnIndex(0))
	ret()
}
