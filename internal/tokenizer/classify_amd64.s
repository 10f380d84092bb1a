//go:build !purego

#include "textflag.h"

#define SPLAT(byte, reg) \
	MOVL $((byte)*0x01010101), AX; MOVQ AX, reg; PSHUFD $0, reg, reg

// A range is held as what moves its last byte to 127, and the value just below its moved first byte.
#define RANGE(first, last, shift, floor) \
	SPLAT(127-last, shift); SPLAT(126-last+first, floor)

#define WITHIN(shift, floor, reg) \
	PADDB shift, reg; PCMPGTB floor, reg

#define GATHER(reg, mask) \
	PMOVMSKB reg, AX; SHLQ $16, mask; ORQ AX, mask

#define SIXTEEN(offset) \
	MOVOU offset(SI), X0; \
	MOVO X0, X1; POR X4, X1; WITHIN(X5, X6, X1); \
	MOVO X0, X2; WITHIN(X7, X8, X2); \
	POR X2, X1; GATHER(X1, BX); \
	MOVO X0, X1; WITHIN(X9, X10, X1); GATHER(X1, CX); \
	MOVO X0, X1; WITHIN(X11, X12, X1); \
	MOVO X0, X2; PCMPEQB X13, X2; PCMPEQB X4, X0; \
	POR X2, X1; POR X0, X1; GATHER(X1, DX)

// func classify(text string) (alphanumeric, visible, blank uint64)
TEXT ·classify(SB), NOSPLIT, $0-40
	MOVQ text_base+0(FP), SI
	SPLAT(32, X4)           // space, and the bit that lowercases
	RANGE(97, 122, X5, X6)  // letters
	RANGE(48, 57, X7, X8)   // digits
	RANGE(33, 126, X9, X10) // visible
	RANGE(9, 10, X11, X12)  // tab and LF
	SPLAT(13, X13)          // CR
	SIXTEEN(48)
	SIXTEEN(32)
	SIXTEEN(16)
	SIXTEEN(0)
	MOVQ BX, alphanumeric+16(FP)
	MOVQ CX, visible+24(FP)
	MOVQ DX, blank+32(FP)
	RET
