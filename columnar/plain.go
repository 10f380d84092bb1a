package columnar

import (
	"github.com/apache/arrow/go/v17/arrow"
)

// declaredKey is the field metadata in which Plain remembers a type.
const declaredKey = "lodepipe:declared"

// Plain returns the field with the one layout that the engine uses for its
// values, at any depth: dictionaries become their value type, large and view
// types become string, binary and list, and extensions become their storage
// type, named in the field's metadata as in Arrow's own files.
func Plain(field arrow.Field) arrow.Field {
	plain := plainField(field)
	if arrow.TypeEqual(plain.Type, field.Type) {
		return field
	}
	plain.Metadata = editMetadata(plain.Metadata, func(pairs map[string]string) {
		pairs[declaredKey] = EncodeSchema(arrow.NewSchema([]arrow.Field{{Type: field.Type}}, nil))
	})
	return plain
}

// Declared undoes Plain. A field whose type has changed since then keeps its new type.
func Declared(field arrow.Field) arrow.Field {
	encoded, ok := field.Metadata.GetValue(declaredKey)
	if !ok {
		return field
	}
	field.Metadata = editMetadata(field.Metadata, func(pairs map[string]string) { delete(pairs, declaredKey) })
	if schema, err := DecodeSchema(encoded); err == nil && schema.NumFields() == 1 {
		if declared := schema.Field(0); arrow.TypeEqual(plainField(declared).Type, field.Type) {
			field.Type = declared.Type
		}
	}
	return field
}

func plainField(field arrow.Field) arrow.Field {
	switch t := field.Type.(type) {
	case arrow.ExtensionType:
		field.Type = t.StorageType()
		field.Metadata = editMetadata(field.Metadata, func(pairs map[string]string) {
			pairs["ARROW:extension:name"], pairs["ARROW:extension:metadata"] = t.ExtensionName(), t.Serialize()
		})
		return plainField(field)
	case *arrow.DictionaryType:
		field.Type = t.ValueType
		return plainField(field)
	case *arrow.LargeStringType, *arrow.StringViewType:
		field.Type = arrow.BinaryTypes.String
	case *arrow.LargeBinaryType, *arrow.BinaryViewType:
		field.Type = arrow.BinaryTypes.Binary
	case *arrow.MapType:
		field.Type = MapOfFields(plainField(t.KeyField()), plainField(t.ItemField()), t.KeysSorted)
	case *arrow.FixedSizeListType:
		field.Type = arrow.FixedSizeListOfField(t.Len(), plainField(t.ElemField()))
	case arrow.ListLikeType:
		field.Type = arrow.ListOfField(plainField(t.ElemField()))
	case *arrow.StructType:
		fields := t.Fields()
		for i := range fields {
			fields[i] = plainField(fields[i])
		}
		field.Type = arrow.StructOf(fields...)
	}
	return field
}

// MapOfFields returns a map type that keeps the fields' metadata and the item's nullability.
func MapOfFields(key, item arrow.Field, keysSorted bool) *arrow.MapType {
	t := arrow.MapOfWithMetadata(key.Type, key.Metadata, item.Type, item.Metadata)
	t.SetItemNullable(item.Nullable)
	t.KeysSorted = keysSorted
	return t
}

func editMetadata(metadata arrow.Metadata, edit func(pairs map[string]string)) arrow.Metadata {
	pairs := metadata.ToMap()
	edit(pairs)
	return arrow.MetadataFrom(pairs)
}
