package flow

import (
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

func (m *Module) variable(address Address) Values {
	declaration := m.block(address, nil)
	fallback := unknown()
	if declaration.Has("default") {
		fallback = declaration.Get("default")
	}
	var given Values
	for _, inputs := range m.inputs {
		given = append(given, inputs.at(address.Label, true)...)
	}
	isSet := slices.ContainsFunc(given, func(v Value) bool { return v.Kind != Null })
	values := firstSet(given, fallback)
	if isSet && (!declaration.Has("default") || !m.isRoot && m.inputs.Has(address.Label)) {
		values = distinct(given)
	}
	for _, statement := range m.blocks[address] {
		if body, ok := statement.Node().(*hclsyntax.Body); ok && body.Attributes["type"] != nil {
			values = scope{Module: m, file: statement.File}.typed(body.Attributes["type"].Expr, values)
		}
	}
	if m.isRoot {
		return values.marked(settable)
	}
	return values
}

// typed fills in the defaults that a variable's type gives with optional(TYPE, DEFAULT).
func (s scope) typed(kind hclsyntax.Expression, values Values) Values {
	call, ok := kind.(*hclsyntax.FunctionCallExpr)
	if !ok || len(call.Args) == 0 {
		return values
	}
	if call.Name == "optional" {
		if len(call.Args) > 1 {
			values = firstSet(values, s.eval(call.Args[1]))
		}
		return s.typed(call.Args[0], values)
	}
	var result Values
	for _, v := range values {
		object, isObject := call.Args[0].(*hclsyntax.ObjectConsExpr)
		_, nests := call.Args[0].(*hclsyntax.FunctionCallExpr)
		var filled collection
		switch {
		case v.Kind != Collection && v.Kind != Unknown, !isObject && !nests:
			result = append(result, v)
			continue
		case isObject:
			for _, item := range object.Items {
				key := s.key(item.KeyExpr)
				filled.entries = append(filled.entries, Entry{Key: key, value: later(func() Values { return s.typed(item.ValueExpr, v.at(key.Text, true)) })})
			}
		default:
			filled.list = call.Name != "map"
			for _, entry := range iterate(Values{v}) {
				filled.entries = append(filled.entries, Entry{Key: entry.Key, marks: entry.marks, value: later(func() Values { return s.typed(call.Args[0], entry.Values()) })})
			}
			if filled.entries == nil { // the defaults wait for the first entry
				filled.entries = []Entry{{marks: Overridden, value: later(func() Values { return s.typed(call.Args[0], unknown()) })}}
			}
		}
		result = append(result, s.collect(filled).marked(v.marks)...)
	}
	return result
}
