package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// Row kernels serve every target, so results do not depend on the CPU.

func absolute(v vectors) vectors { return v.into(VANDPS, bits(0x7fffffff)) }

func addSquares(sums, v vectors) {
	for i := range v {
		VFMADD231PS(v[i], v[i], sums[i])
	}
}

func measure() {
	function("measureAVX2", "(x []float32) (squares, largest float32)")
	x, squares, largest := base("x"), filled(4, float(0)), filled(4, float(0))
	sweep(func(c cursor, n int) {
		v := filled(n, c.in(x, 4))
		addSquares(squares, v)
		largest[:n].apply(VMAXPS, absolute(v).at)
	}, 4, 2)
	result(squares.reduce(VADDPS), 0)
	result(largest.reduce(VMAXPS), 1)
	ret()
}

func addMoments() {
	function("addMomentsAVX2", "(x, y []float32) (sum, squares float32)")
	x, y, sums, squares := base("x"), base("y"), filled(4, float(0)), filled(4, float(0))
	sweep(func(c cursor, n int) {
		v := filled(n, c.in(x, 4)).apply(VADDPS, c.in(y, 4))
		v.store(c.in(x, 4))
		sums[:n].apply(VADDPS, v.at)
		addSquares(squares, v)
	}, 4, 2)
	result(sums.reduce(VADDPS), 0)
	result(squares.reduce(VADDPS), 1)
	ret()
}

func normalize() {
	function("normalizeAVX2", "(x, gain, bias []float32, mean, scale float32)")
	x, gain, bias := base("x"), base("gain"), base("bias")
	mean, scale := broadcast(slot("mean")), broadcast(slot("scale"))
	sweep(func(c cursor, n int) {
		v := filled(n, c.in(x, 4)).apply(VSUBPS, mean).apply(VMULPS, scale)
		for i, g := range filled(n, c.in(gain, 4)) {
			VFMADD213PS(c.in(bias, 4)(i), g, v[i])
		}
		v.store(c.in(x, 4))
	}, 2)
	ret()
}

// polynomial takes its coefficients from the highest power down.
func polynomial(x vectors, coefficients ...float32) vectors {
	p := filled(len(x), float(coefficients[0]))
	for _, coefficient := range coefficients[1:] {
		for i := range x {
			VFMADD213PS(float(coefficient)(i), x[i], p[i])
		}
	}
	return p
}

// exp2 overwrites x, which must lie between -126 and 0. Its relative error is below 2e-7.
func exp2(x vectors) vectors {
	// Adding this rounds to an integer, which lands in the lowest bits.
	const rounder = 3 << 22
	whole := x.into(VADDPS, float(rounder))
	for i := range x {
		x[i:i+1].apply(VSUBPS, whole[i:i+1].into(VSUBPS, float(rounder)).at)
	}
	p := polynomial(x, 0.001327649224549532, 0.00967554934322834, 0.05550713464617729, 0.24022120237350464, 0.6931469440460205, 1)
	return p.apply(VPADDD, whole.apply(VPSLLD, same(U8(23))).at)
}

// gelu is max(x, 0) - t Φ(-t) at t = |x|. A minimax polynomial gives log2 Φ(-t), for an absolute error of 2e-7.
func gelu() {
	function("geluAVX2", "(x []float32)")
	x := base("x")
	sweep(func(c cursor, n int) {
		t := absolute(filled(n, c.in(x, 4))).apply(VMINPS, float(6))
		tail := exp2(polynomial(t, 2.7663329092320055e-05, -0.0007204882567748427, 0.007916315458714962,
			-0.05315106362104416, -0.4589698612689972, -1.1511366367340088, -0.9999993443489075))
		// In this order the maximum keeps a NaN.
		y := filled(n, float(0)).apply(VMAXPS, c.in(x, 4))
		for i := range y {
			VFNMADD231PS(t[i], tail[i], y[i])
		}
		y.store(c.in(x, 4))
	}, 4, 2)
	ret()
}

func exponentiate() {
	function("exponentiateAVX2", "(x []float32) (sum float32)")
	x, largest := base("x"), filled(2, float(-math.MaxFloat32))
	sweep(func(c cursor, _ int) { largest.apply(VMAXPS, c.in(x, 4)) }, 2)
	top, sums := broadcast(largest.reduce(VMAXPS)), filled(2, float(0))
	sweep(func(c cursor, n int) {
		powers := exp2(filled(n, c.in(x, 4)).apply(VSUBPS, top).apply(VMAXPS, float(-64)))
		powers.store(c.in(x, 4))
		for i := 0; i < n; i += 2 {
			sums.apply(VADDPS, powers[i:].at)
		}
	}, 4, 2)
	result(sums.reduce(VADDPS), 0)
	ret()
}

// rounded scales and rounds the vectors, and packs each pair into one of int16, with its halves interleaved.
func rounded(v vectors, scale operand) (packed vectors) {
	for i := range v.apply(VMULPS, scale) {
		VCVTPS2DQ(v[i], v[i])
		if i%2 == 1 {
			VPACKSSDW(v[i], v[i-1], v[i-1])
			packed = append(packed, v[i-1])
		}
	}
	return packed
}

func toInt16() {
	function("toInt16AVX2", "(dst []uint32, x []float32, scale float32)")
	dst, x, scale := base("dst"), base("x"), broadcast(slot("scale"))
	sweep(func(c cursor, n int) {
		packed := rounded(filled(n, c.in(x, 4)), scale)
		for _, v := range packed {
			VPERMQ(U8(0xd8), v, v)
		}
		packed.store(c.in(dst, 2))
	}, 4, 2)
	ret()
}

func interleave() {
	function("interleaveAVX2", "(dst []uint32, x, y []float32, xScale, yScale float32)")
	dst, x, y, xScale, yScale := base("dst"), base("x"), base("y"), broadcast(slot("xScale")), broadcast(slot("yScale"))
	sweep(func(c cursor, n int) {
		low, high := filled(n, c.in(x, 4)).apply(VMULPS, xScale), filled(n, c.in(y, 4)).apply(VMULPS, yScale)
		for i := range low {
			VCVTPS2DQ(low[i], low[i])
			VCVTPS2DQ(high[i], high[i])
		}
		low.apply(VANDPS, bits(0xffff)).apply(VORPS, high.apply(VPSLLD, same(U8(16))).at).store(c.in(dst, 4))
	}, 2)
	ret()
}

func groupSteps() {
	function("groupStepsAVX2", "(steps, x []float32, perNorm, perLargest, least float32)")
	steps, x := base("steps"), base("x")
	sweep(func(c cursor, n int) {
		v := filled(n, c.in(x, 4))
		squares := v[:2].into(VMULPS, v.at)
		for i := 2; i < n; i += 2 {
			addSquares(squares, v[i:i+2])
		}
		step := squares.fold(VADDPS)
		combineLanes(VADDPS, swapNeighbours, step)
		combineLanes(VMAXPS, swapPairs, step)
		VSQRTSS(step, step, step)
		VMULSS(slot("perNorm"), step, step)
		largest := v.apply(VANDPS, bits(0x7fffffff)).reduce(VMAXPS)
		VMULSS(slot("perLargest"), largest, largest)
		VMAXSS(slot("least"), largest, largest)
		VMAXSS(step, largest, step)
		VMOVSS(step, Mem{Base: steps})
		ADDQ(U8(4), steps)
	}, groupWords/2)
	ret()
}

func toInt8() {
	function("toInt8AVX2", "(dst []uint32, x, steps []float32)")
	dst, x, steps := base("dst"), base("x"), base("steps")
	order := filled(1, lanes([8]uint32{0, 4, 1, 5, 2, 6, 3, 7}))[0]
	sweep(func(c cursor, n int) {
		step, scale := XMM(), XMM()
		VMOVSS(Mem{Base: steps}, step)
		VMOVSS(step, Mem{Base: dst, Disp: 4 * groupWords})
		VMOVSS(float(1)(0), scale)
		VDIVSS(step, scale, scale)
		packed := rounded(filled(n, c.in(x, 4)), broadcast(scale))
		for i := 0; i < len(packed); i += 2 {
			v := packed[i]
			VPACKSSWB(packed[i+1], v, v)
			VPERMD(v, order, v)
			VPXOR(bits(0x80808080)(0), v, v)
			VMOVUPS(v, Mem{Base: dst, Disp: 16 * i})
		}
		ADDQ(U8(4), steps)
		ADDQ(U8(4*(groupWords+1)), dst)
	}, groupWords/2)
	ret()
}
