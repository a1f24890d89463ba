//go:build !race && !purego

#include "textflag.h"

// amd64 never reorders a store with earlier loads or stores.
TEXT ·store(SB), NOSPLIT, $0-16
	MOVQ cursor+0(FP), AX
	MOVQ value+8(FP), BX
	MOVQ BX, (AX)
	RET
