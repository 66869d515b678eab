package source

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"go.yaml.in/yaml/v3"

	"github.com/kfctl/kfctl/internal/yamlfile"
)

var escape = regexp.MustCompile(`\\(?:u[dD][89a-fA-F]|.)`)

// asYAML swaps the two escapes that only JSON has, a slash and half of an emoji, for something of the same length.
func asYAML(escape []byte) []byte {
	switch {
	case escape[1] == '/':
		return []byte("//")
	case escape[1] == 'u' && len(escape) > 2:
		return []byte(`\ue0`)
	}
	return escape
}

// Documents reads the file as YAML, of which JSON is a part, and gives each document as an HCL expression so that
// one evaluator serves all formats.
func (f *File) Documents() []hclsyntax.Expression {
	if f.documents != nil {
		return f.documents
	}
	f.documents = []hclsyntax.Expression{}
	if count(f.Text, "{[,:-?\n") > maxMarks {
		f.Fail(0, "it is past the limit of %d punctuation marks and lines", maxMarks)
		return nil
	}
	text := escape.ReplaceAllFunc([]byte(f.Text), asYAML)
	repair(text, func() int {
		f.documents = f.documents[:0]
		c := converter{file: f, anchors: map[*yaml.Node]*hclsyntax.ParenthesesExpr{}}
		for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
			var document yaml.Node
			err := decoder.Decode(&document)
			if errors.Is(err, io.EOF) {
				return -1
			} else if err != nil {
				return f.failYAML(err)
			}
			f.documents = append(f.documents, c.convert(document.Content[0], 0))
		}
	})
	return f.documents
}

func (f *File) failYAML(err error) (offset int) {
	syntax := yamlfile.SyntaxError(f.Path, []byte(f.Text), err)
	reason := syntax.Err.Error()
	if f.JSON {
		reason = strings.Replace(reason, "YAML", "JSON", 1)
	}
	offset = f.lineStart(syntax.Line)
	f.Fail(offset, "%s", reason)
	return offset
}

func (f *File) lineStart(line int) int { return f.lines()[max(1, min(line, len(f.lines())))-1] }

// Literal is a literal's text. A number's is as written, since 1.30 is not 1.3.
func (f *File) Literal(literal *hclsyntax.LiteralValueExpr) string {
	switch {
	case literal.Val.IsNull() || !literal.Val.IsKnown():
		return ""
	case literal.Val.Type() == cty.String:
		return literal.Val.AsString()
	}
	return f.Text[min(literal.SrcRange.Start.Byte, len(f.Text)):min(literal.SrcRange.End.Byte, len(f.Text))]
}

type converter struct {
	file *File
	// An alias shares its anchor's expression, so nothing is expanded here.
	anchors map[*yaml.Node]*hclsyntax.ParenthesesExpr
	// The last place found, from which the next on the same line is counted.
	line, column, offset int
}

func (c *converter) convert(node *yaml.Node, depth int) hclsyntax.Expression {
	if shared := c.anchors[node.Alias]; shared != nil {
		return shared
	}
	if node.Anchor == "" {
		return c.content(node, depth)
	}
	shared := &hclsyntax.ParenthesesExpr{}
	c.anchors[node] = shared
	shared.Expression = c.content(node, depth)
	return shared
}

func (c *converter) content(node *yaml.Node, depth int) hclsyntax.Expression {
	switch {
	case depth > maxNesting:
		c.file.Fail(c.file.lineStart(node.Line), "it nests deeper than the limit of %d levels", maxNesting)
		return &hclsyntax.LiteralValueExpr{Val: cty.DynamicVal}
	case node.Kind == yaml.SequenceNode:
		list := &hclsyntax.TupleConsExpr{}
		for _, item := range node.Content {
			list.Exprs = append(list.Exprs, c.convert(item, depth+1))
		}
		return list
	case node.Kind == yaml.MappingNode:
		return c.mapping(node, depth)
	}
	return c.scalar(node)
}

func (c *converter) mapping(node *yaml.Node, depth int) hclsyntax.Expression {
	object := &hclsyntax.ObjectConsExpr{SrcRange: span(c.find(node), 0)}
	var merged []hclsyntax.Expression
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := c.convert(pair[0], depth+1), c.convert(pair[1], depth+1)
		switch list, isList := value.(*hclsyntax.TupleConsExpr); {
		case pair[0].Tag != "!!merge":
			object.Items = append(object.Items, hclsyntax.ObjectConsItem{KeyExpr: key, ValueExpr: value})
		case isList:
			merged = append(merged, list.Exprs...)
		default:
			merged = append(merged, value)
		}
	}
	if merged == nil {
		return object
	}
	slices.Reverse(merged)
	return &hclsyntax.FunctionCallExpr{Name: "merge", Args: append(merged, object)}
}

func (c *converter) scalar(node *yaml.Node) hclsyntax.Expression {
	offset := c.find(node)
	if node.Anchor != "" || node.Style != 0 {
		// The node starts at its anchor, tag or quote, and the text comes after those.
		lead := 1
		if node.Anchor != "" || node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != node.Style {
			lead = len(node.Anchor) + 40
		}
		offset += max(0, strings.Index(c.file.Text[offset:min(offset+lead+len(node.Value), len(c.file.Text))], node.Value))
	}
	literal := &hclsyntax.LiteralValueExpr{Val: cty.StringVal(node.Value), SrcRange: span(offset, len(node.Value))}
	switch {
	case node.Tag == "!!null":
		literal.Val = cty.NullVal(cty.String)
	case node.Tag == "!!float" && strings.HasPrefix(c.file.Text[offset:], node.Value):
		literal.Val = cty.Zero // only its type is used
	case c.file.JSON && c.file.Kind == Terraform && strings.Contains(node.Value, "${"):
		text := []byte(node.Value)
		if c.file.marks += countMarks(text); c.file.marks > maxMarks || nestsTooDeep(text, hclsyntax.LexTemplate) {
			c.file.Fail(offset, "an expression is larger or nests deeper than the limit")
		} else if template, diagnostics := hclsyntax.ParseTemplate(text, "", hcl.Pos{Line: 1, Column: 1, Byte: offset}); !diagnostics.HasErrors() {
			return template
		}
	}
	return literal
}

// find turns a node's line and column, which counts characters, into an offset.
func (c *converter) find(node *yaml.Node) int {
	if node.Line != c.line || node.Column < c.column {
		c.line, c.column, c.offset = node.Line, 1, c.file.lineStart(node.Line)
	}
	for ; c.column < node.Column; c.column++ {
		_, size := utf8.DecodeRuneInString(c.file.Text[c.offset:])
		c.offset += size
	}
	return c.offset
}

func span(offset, length int) hcl.Range {
	return hcl.Range{Start: hcl.Pos{Byte: offset}, End: hcl.Pos{Byte: offset + length}}
}
