package jsonl

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestFloatAgreesWithStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	texts := []string{"0.0", "-0.0", "1.5e3", "1.5E-3", "9007199254740993.0", "9007199254740993.001", "4503599627370497.5", "-Infinity", "7"}
	for range 300_000 {
		digits := strconv.FormatUint(random.Uint64()>>random.IntN(64), 10)
		point := 1 + random.IntN(len(digits))
		texts = append(texts, "0."+digits, "-"+digits[:point]+"."+digits[point:]+"5")
	}
	for _, text := range texts {
		want, _ := strconv.ParseFloat(text, 64)
		if got := float([]byte(text)); math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("%s: got %v, want %v", text, got, want)
		}
	}
}
