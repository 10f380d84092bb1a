//go:build !purego

#include "textflag.h"

// A byte's low half picks a row, which is zero past ASCII, and its high half a bit of the row.
#define HALF(bytes, bit, mask) \
	VPSHUFB bytes, Y4, Y5; VPAND bit, Y5, Y5; VPCMPEQB bit, Y5, Y5; VPMOVMSKB Y5, mask

#define SET(n) \
	VBROADCASTI128 (16*n)(DX), Y4; \
	HALF(Y0, Y2, AX); HALF(Y1, Y3, BX); \
	SHLQ $32, BX; ORQ BX, AX; MOVQ AX, (8*n)(DI)

#define BIT(bytes, bit) \
	VPSRLW $4, bytes, bit; VPAND Y5, bit, bit; VPSHUFB bit, Y4, bit

// func classifyAVX2(masks *byteMasks, sets *byteSets, text string)
TEXT ·classifyAVX2(SB), NOSPLIT, $0-32
	MOVQ         masks+0(FP), DI
	MOVQ         sets+8(FP), DX
	MOVQ         text_base+16(FP), SI
	VMOVDQU      (SI), Y0
	VMOVDQU      32(SI), Y1
	MOVQ         $0x8040201008040201, AX
	VMOVQ        AX, X4
	VPBROADCASTQ X4, Y4
	MOVL         $15, AX
	VMOVQ        AX, X5
	VPBROADCASTB X5, Y5
	BIT(Y0, Y2)
	BIT(Y1, Y3)
	SET(0)
	SET(1)
	SET(2)
	SET(3)
	SET(4)
	SET(5)
	SET(6)
	SET(7)
	VZEROUPPER
	RET
