package manifests

import (
	"bytes"
	"cmp"
	"errors"
	"strings"

	"github.com/kfctl/kfctl/internal/compat"
	"github.com/kfctl/kfctl/internal/fault"
)

const (
	// batchBytes is about how much of a file is held in parsed form at once.
	batchBytes = 256 << 10
	// maxMarks bounds the punctuation that could start a value in one batch. A parsed value takes some 400 bytes.
	maxMarks = 400_000
	// maxResumes bounds how often a file is taken up again after a document that cannot be parsed.
	maxResumes = 16
)

// Uses lists the objects in a manifest. With the first error, it returns those in the other documents.
func Uses(text []byte) (uses []compat.Use, first error) {
	for failures, linesBefore := 0, 0; len(text) > 0 && failures <= maxResumes; {
		batch := upToSeparator(text, func(size, _ int) bool { return size >= batchBytes })
		documents, err := readBatch(batch)
		reached := 1
		for _, d := range documents {
			if reached = max(reached, d.Line); d.GetAPIVersion() != "" && d.GetKind() != "" {
				use := useOf(d)
				use.Line = linesBefore + d.lineOf("apiVersion")
				uses = append(uses, use)
			}
		}
		if placed, ok := errors.AsType[*fault.Error](err); ok {
			failures, reached = failures+1, max(reached, placed.Line-1)
			batch = upToSeparator(batch, func(_, lines int) bool { return lines >= reached })
			placed.Line = linesBefore + max(1, placed.Line)
		}
		if first = cmp.Or(first, err); errors.Is(err, errTooComplex) {
			break
		}
		linesBefore, text = linesBefore+bytes.Count(batch, []byte("\n")), text[len(batch):]
	}
	return uses, first
}

func readBatch(batch []byte) ([]Document, error) {
	if marksIn(batch) > maxMarks {
		return nil, fault.Invalid("%w: a document with more than %d values", errTooComplex, maxMarks).Fix("Put each object in a document of its own.")
	}
	return readDocuments("", batch)
}

// upToSeparator is the text before the first "---" at which there is enough, or else all of it.
func upToSeparator(text []byte, enough func(size, lines int) bool) []byte {
	size, lines := 0, 0
	for line := range bytes.Lines(text) {
		if enough(size, lines) && isSeparator(line) {
			break
		}
		size, lines = size+len(line), lines+1
	}
	return text[:size]
}

func isSeparator(line []byte) bool {
	rest, ok := bytes.CutPrefix(line, []byte("---"))
	return ok && (len(rest) == 0 || strings.ContainsRune(" \t\r\n", rune(rest[0])))
}

func useOf(d Document) compat.Use {
	return compat.Use{APIVersion: d.GetAPIVersion(), Kind: d.GetKind(), Namespace: d.GetNamespace(), Name: d.GetName()}
}
