package parquet

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"lodepipe/columnar"
)

// writeLeaf is one Parquet column, and the way to it from a top-level Arrow column.
type writeLeaf struct {
	storedType
	column         int
	names          []string
	steps          []leafStep
	maxDef, maxRep int
}

// leafStep is one Arrow array on the way to a leaf.
type leafStep struct {
	nullable bool
	child    int
	// rep is the repetition level of a list's items after the first.
	rep uint8
}

func (e *encoder) describeSchema() error {
	if e.schema.NumFields() == 0 {
		return errors.New("a Parquet file needs at least one column")
	}
	e.elements = []format.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(e.schema.NumFields()))}}
	for i, field := range e.schema.Fields() {
		if err := e.describeField(field, writeLeaf{column: i}); err != nil {
			return fmt.Errorf("column %q cannot be written to Parquet: %w; leave it out with `columns`", field.Name, err)
		}
	}
	return nil
}

// describeField adds the elements and leaves of a field, below the path so far.
func (e *encoder) describeField(field arrow.Field, at writeLeaf) error {
	element := format.SchemaElement{Name: field.Name, RepetitionType: thrift.New(format.Required)}
	step := leafStep{nullable: field.Nullable || field.Type.ID() == arrow.NULL}
	if step.nullable {
		element.RepetitionType.Set(format.Optional)
		at.maxDef++
	}
	at.names = append(slices.Clip(at.names), field.Name)
	descend := func(step leafStep) { at.steps = append(slices.Clip(at.steps), step) }
	repeat := func(name string, children int32, logical format.LogicalTypeValue, converted deprecated.ConvertedType) {
		element.NumChildren.Set(1)
		annotate(&element, logical, converted)
		e.elements = append(e.elements, element, format.SchemaElement{
			Name: name, RepetitionType: thrift.New(format.Repeated), NumChildren: thrift.New(children),
		})
		at.names = append(at.names, name)
		at.maxDef++
		at.maxRep++
		step.rep = uint8(at.maxRep)
		descend(step)
	}
	members := func(fields []arrow.Field, step leafStep) error {
		for i, member := range fields {
			below := at
			step.child = i
			below.steps = append(slices.Clip(at.steps), step)
			if err := e.describeField(member, below); err != nil {
				return err
			}
		}
		return nil
	}

	switch t := field.Type.(type) {
	case *arrow.MapType:
		repeat("key_value", 2, &format.MapType{}, deprecated.Map)
		return members([]arrow.Field{
			{Name: "key", Type: t.KeyType()},
			{Name: "value", Type: t.ItemType(), Nullable: t.ItemField().Nullable},
		}, leafStep{})
	case *arrow.ListType, *arrow.FixedSizeListType:
		repeat("list", 1, &format.ListType{}, deprecated.List)
		item := t.(arrow.ListLikeType).ElemField()
		item.Name = "element"
		return e.describeField(item, at)
	case *arrow.StructType:
		if t.NumFields() == 0 {
			return errors.New("it holds a struct with no fields")
		}
		element.NumChildren.Set(int32(t.NumFields()))
		e.elements = append(e.elements, element)
		return members(t.Fields(), step)
	}
	if at.maxDef > math.MaxUint8 {
		return errors.New("it is nested more than 255 levels deep")
	}
	var ok bool
	if at.storedType, ok = describeType(field.Type, &element); !ok {
		return fmt.Errorf("the type %s is not supported", columnar.TypeName(field.Type))
	}
	element.Type.Set(at.physical)
	if at.physical == format.FixedLenByteArray {
		element.TypeLength.Set(int32(at.width))
	}
	descend(step)
	e.elements, e.leaves = append(e.elements, element), append(e.leaves, &at)
	return nil
}

// annotate gives an element its logical type, and the older name for it if there is one.
func annotate(element *format.SchemaElement, logical format.LogicalTypeValue, converted ...deprecated.ConvertedType) {
	element.LogicalType.Value = logical
	for _, name := range converted {
		element.ConvertedType.Set(name)
	}
}
