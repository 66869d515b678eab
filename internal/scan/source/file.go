// Package source reads Terraform, Terragrunt, JSON and YAML files within limits. It parses only the statements that
// are asked for, and reads on past those that are broken.
package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/kfctl/kfctl/internal/textfile"
)

// The limits, which docs/scan.md states. Marks are brackets, commas and the like: a syntax tree's size follows their
// number more closely than the text's length.
const (
	MaxBytes          = 8 << 20
	maxStatementBytes = 512 << 10
	maxStatementMarks = 60_000
	maxStatements     = 100_000
	maxMarks          = 200_000
	maxNesting        = 500
)

// errTooLarge comes with the first MaxBytes of a longer file.
var errTooLarge = errors.New("it is larger than the limit of 8 MiB")

// Kind is a file's role, which its name tells.
type Kind int

// The kinds of file.
const (
	Other Kind = iota
	Terraform
	Variables
	Terragrunt
	YAML
)

// Name is what a file's name says of it.
type Name struct {
	Kind Kind
	JSON bool
	// Sample marks an example or a template, which need not be valid as it stands.
	Sample bool
}

// Classify reads a file's name.
func Classify(path string) Name {
	var name Name
	base := strings.ToLower(filepath.Base(path))
	if strings.HasPrefix(base, ".#") || strings.HasPrefix(base, "._") { // an editor's lock, or macOS's metadata
		return name
	}
	for _, suffix := range []string{"example", "sample", "template", "tmpl", "tpl", "j2", "jinja", "dist"} {
		if rest, ok := strings.CutSuffix(base, suffix); ok && strings.TrimRight(rest, ".-_") != rest {
			base, name.Sample = rest[:len(rest)-1], true
		}
		name.Sample = name.Sample || strings.Contains(base, "."+suffix+".")
	}
	base, name.JSON = strings.CutSuffix(base, ".json")
	switch extension := filepath.Ext(base); extension {
	case ".tf", ".tofu":
		name.Kind = Terraform
	case ".tfvars":
		name.Kind = Variables
	case ".yaml", ".yml":
		name.Kind = YAML
	case ".hcl":
		if !slices.Contains([]string{".lock", ".pkr", ".pkrvars", ".tftest", ".tofutest", ".nomad", ".tflint"}, filepath.Ext(strings.TrimSuffix(base, extension))) {
			name.Kind = Terragrunt
		}
	case ".bak", ".backup", ".old", ".orig", ".swp", ".enc", ".encrypted", ".gpg", ".age", ".secret", ".md":
	default: // as in terraform.tfvars.prod
		if strings.HasSuffix(base, ".tfvars"+extension) {
			name.Kind, name.Sample = Variables, true
		}
	}
	return name
}

// File is a file's text, with no byte order mark. It is not safe for concurrent use.
type File struct {
	Name
	Path string
	Text string
	// Problem is the first fault that has been met so far, if any.
	Problem *Problem

	from, to   int // the part of Text that counts
	statements []*Statement
	documents  []hclsyntax.Expression
	marks      int // in the syntax trees that are kept
	lineStarts []int
}

// Problem is why a file, or a part of it, could not be read.
type Problem struct {
	Line   int // 0 for the whole file
	Reason string
}

// ReadInto puts a file's text in the buffer, which saves memory where most files get only a glance.
func ReadInto(buffer *bytes.Buffer, path string) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // which spares four system calls a file
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	buffer.Reset()
	if _, err := buffer.ReadFrom(io.LimitReader(file, MaxBytes+1)); err != nil {
		return nil, err
	}
	if buffer.Len() > MaxBytes {
		return buffer.Bytes(), errTooLarge
	}
	return textfile.Decode(buffer.Bytes())
}

// Read is New for the file at a path.
func Read(path string) *File {
	text, err := ReadInto(new(bytes.Buffer), path)
	return New(path, text, err)
}

// New takes what ReadInto returned. After an error the file is empty and has a Problem.
func New(path string, text []byte, err error) *File {
	file := &File{Name: Classify(path), Path: path}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	if err != nil {
		file.Problem = &Problem{Reason: err.Error()}
		return file
	}
	file.Text, file.to = string(text), len(text)
	return file
}

// Line is the line of an offset into Text.
func (f *File) Line(offset int) int {
	line, _ := slices.BinarySearch(f.lines(), offset+1)
	return line
}

func (f *File) lines() []int {
	if f.lineStarts == nil {
		f.lineStarts = make([]int, 0, strings.Count(f.Text, "\n")+1)
		offset := 0
		for line := range strings.SplitAfterSeq(f.Text, "\n") {
			f.lineStarts = append(f.lineStarts, offset)
			offset += len(line)
		}
	}
	return f.lineStarts
}

// Fail records a problem at an offset into Text, unless one stands before it.
func (f *File) Fail(offset int, format string, args ...any) {
	if line := f.Line(offset); f.Problem == nil || line < f.Problem.Line {
		f.Problem = &Problem{Line: line, Reason: fmt.Sprintf(format, args...)}
	}
}

// Check looks for a Problem in the statements that nobody asked for. It passes over those that are long or are
// well-formed blocks, unless their text matters.
func (f *File) Check(matters func(text string) bool) {
	for _, statement := range f.Statements() {
		if statement.parsed || f.Problem != nil {
			continue
		}
		if isSkimmed := statement.wellFormed && (!statement.Attribute || len(statement.Text) > 4<<10); !isSkimmed || matters(statement.Text) {
			statement.parse(0)
		}
	}
}

// Embedded returns each of a YAML file's literal blocks as Terraform. It goes by indentation alone, since such files
// are often templates that no YAML parser takes.
func (f *File) Embedded() []*File {
	var blocks []*File
	var open *File
	offset, outer := 0, 0
	for line := range strings.Lines(f.Text) {
		content := strings.TrimSpace(line)
		indent := len(line) - len(strings.TrimLeft(line, " "))
		offset += len(line)
		switch {
		case open != nil && (content == "" || indent > outer):
			open.to = offset
		case strings.HasSuffix(strings.TrimRight(content, "-+"), " |"):
			open = &File{Name: Name{Kind: Terraform, Sample: true}, Path: f.Path, Text: f.Text, from: offset, to: offset, lineStarts: f.lines()}
			blocks, outer = append(blocks, open), indent
		default:
			open = nil
		}
	}
	return blocks
}

// countMarks counts all but letters, digits and blanks. An escaped ${ counts for more, as the parser copies a whole
// string at each.
func countMarks(text []byte) int {
	total := 20 * (bytes.Count(text, []byte("$${")) + bytes.Count(text, []byte("%%{")))
	for _, c := range text {
		if c != ' ' && c != '\t' && c != '\r' && !isNamePart(c) || c == '-' {
			total++
		}
	}
	return total
}

func count(text, characters string) int {
	total := 0
	for i := range len(characters) {
		total += strings.Count(text, characters[i:i+1])
	}
	return total
}

// repair calls parse, which returns the offset of its first error or -1, until the text parses, blanking the
// offending line each time. Offsets stay as they are. Long texts get few tries, which keeps the time linear.
func repair(text []byte, parse func() int) {
	for try := range 1 + min(30, maxStatementBytes/(len(text)+1)) {
		offset := parse()
		if offset < 0 {
			return
		}
		if try == 0 && blankDirectives(text) {
			continue
		}
		offset = min(offset, len(text))
		line, _, _ := bytes.Cut(text[bytes.LastIndexByte(text[:offset], '\n')+1:], []byte("\n"))
		if len(bytes.TrimSpace(line)) == 0 || len(line) == len(bytes.TrimSpace(text)) {
			return
		}
		blank(line)
	}
}

// blankDirectives removes the lines that belong to a template language.
func blankDirectives(text []byte) (changed bool) {
	for line := range bytes.Lines(text) {
		if content := bytes.TrimSpace(line); len(content) > 1 && slices.Contains([]string{"{%", "{{", "{#", "%{", "<%"}, string(content[:2])) {
			blank(content)
			changed = true
		}
	}
	return changed
}

func blank(text []byte) {
	for i := range text {
		text[i] = ' '
	}
}
