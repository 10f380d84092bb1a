package model

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
)

// safetensors is a parsed file: the length of a JSON header in eight bytes, the header, then the data.
type safetensors struct {
	header map[string]json.RawMessage
	data   []byte
}

func parseSafetensors(content []byte) (safetensors, error) {
	if len(content) < 8 || binary.LittleEndian.Uint64(content) > uint64(len(content)-8) {
		return safetensors{}, errors.New("it is truncated, or not a safetensors file")
	}
	end := 8 + binary.LittleEndian.Uint64(content)
	file := safetensors{data: content[end:]}
	if err := json.Unmarshal(content[8:end], &file.header); err != nil {
		return file, fmt.Errorf("its header is not valid: %w", err)
	}
	return file, nil
}

var floatTypes = map[string]struct {
	size   int
	decode func([]byte) float32
}{
	"F32":  {4, func(b []byte) float32 { return math.Float32frombits(binary.LittleEndian.Uint32(b)) }},
	"BF16": {2, func(b []byte) float32 { return math.Float32frombits(uint32(binary.LittleEndian.Uint16(b)) << 16) }},
	"F16":  {2, func(b []byte) float32 { return halfToFloat(binary.LittleEndian.Uint16(b)) }},
}

// halfToFloat moves the fields into place, then corrects the exponent's bias by multiplying, which also serves subnormals.
func halfToFloat(half uint16) float32 {
	bits := uint32(half&0x8000)<<16 | uint32(half&0x7fff)<<13
	if half&0x7c00 == 0x7c00 {
		bits |= 0x7f800000
	}
	return math.Float32frombits(bits) * 0x1p112
}

// floats returns a tensor, which must have the given shape.
func (s safetensors) floats(name string, shape ...int) ([]float32, error) {
	var tensor struct {
		Type    string `json:"dtype"`
		Shape   []int  `json:"shape"`
		Offsets [2]int `json:"data_offsets"`
	}
	if json.Unmarshal(s.header[name], &tensor) != nil {
		return nil, fmt.Errorf("it has no tensor %s", name)
	}
	kind, known := floatTypes[tensor.Type]
	start, end := tensor.Offsets[0], tensor.Offsets[1]
	count := 1.0 // an int could overflow
	for _, size := range shape {
		count *= float64(size)
	}
	switch {
	case !known:
		return nil, fmt.Errorf("the tensor %s holds %s, but F32, F16 or BF16 is needed", name, tensor.Type)
	case !slices.Equal(tensor.Shape, shape):
		return nil, fmt.Errorf("the tensor %s has shape %v, but the config needs %v", name, tensor.Shape, shape)
	case start < 0 || end < start || end > len(s.data) || float64(end-start) != count*float64(kind.size):
		return nil, fmt.Errorf("the tensor %s is truncated", name)
	}
	values := make([]float32, int(count))
	for i := range values {
		values[i] = kind.decode(s.data[start+i*kind.size:])
	}
	return values, nil
}
