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
