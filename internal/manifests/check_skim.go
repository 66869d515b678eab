package manifests

import (
	"strings"

	"github.com/kfctl/kfctl/internal/compat"
)

// skim is the fast path of Check. Most manifests are plain YAML with nothing to report, which one pass over
// their lines can tell in a small part of the parser's time. It only ever vouches for a file: whatever is outside
// that plain subset, or uses an API that ends, goes to the parser.
func skim(apis *compat.APIs, text string) (objects int, clean bool) {
	s := skimmer{apis: apis}
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		if !isPrintable(line) || !s.line(line) {
			return 0, false
		}
	}
	clean = s.endDocument()
	return s.objects, clean
}

// block is a mapping or a sequence that is still open.
type block struct {
	indent int
	isList bool
}

// expectation is what the last line left unfinished.
type expectation int

const (
	nextEntry  expectation = iota
	nested                 // a key or a dash had no value
	plainText              // an unquoted value, which may go on
	firstLines             // a | or > was opened
	moreLines              // its lines stand at textIndent
	quotedText             // its quote is still open
)

type skimmer struct {
	apis             *compat.APIs
	open             []block
	expect           expectation
	textIndent       int
	quote            byte
	apiVersion, kind string
	objects          int
}

func (s *skimmer) endDocument() bool {
	if s.apiVersion != "" && s.kind != "" {
		s.objects++
	}
	clean := s.expect != quotedText && !strings.HasSuffix(s.kind, "List") && !s.apis.Ends(s.apiVersion, s.kind)
	*s = skimmer{apis: s.apis, open: s.open[:0], objects: s.objects}
	return clean
}

func (s *skimmer) line(line string) bool {
	content := strings.TrimLeft(line, " ")
	indent := len(line) - len(content)
	deeper := len(s.open) > 0 && indent > s.open[len(s.open)-1].indent
	switch {
	case content == "":
		return s.expect != firstLines || indent == 0
	case s.expect == quotedText:
		_, ok := s.quoted(content)
		return ok && deeper
	case s.expect == firstLines && deeper:
		s.expect, s.textIndent = moreLines, indent
		return true
	case s.expect == moreLines && indent >= s.textIndent:
		return true
	case content[0] == '#':
		if s.expect != nested {
			s.expect = nextEntry
		}
		return true
	case s.expect == plainText && deeper:
		return isPlain(content) && !strings.Contains(content, " #")
	case strings.TrimRight(line, " ") == "---":
		return s.endDocument()
	case s.expect == nested && deeper && !startsEntry(content):
		_, ok := s.value(content)
		return ok
	}
	return s.entry(indent, content)
}

// entry reads a "- item" or a "key: value" that starts in a column.
func (s *skimmer) entry(indent int, content string) bool {
	isItem := startsItem(content)
	if !s.enter(block{indent, isItem}) {
		return false
	}
	if isItem {
		rest := strings.TrimLeft(content[1:], " ")
		if startsEntry(rest) {
			s.expect = nested
			return s.entry(indent+len(content)-len(rest), rest)
		}
		_, ok := s.value(rest)
		return ok
	}
	key, rest, isKey := cutKey(content)
	value, ok := s.value(rest)
	switch {
	case len(s.open) > 1:
	case key == "apiVersion":
		s.apiVersion, ok = value, ok && value != ""
	case key == "kind":
		s.kind, ok = value, ok && value != ""
	}
	return isKey && ok
}

// enter finds or opens the block that an entry belongs to.
func (s *skimmer) enter(b block) bool {
	if len(s.open) == 0 {
		s.open = append(s.open, b)
		return true
	}
	top := s.open[len(s.open)-1]
	if s.expect == nested && (b.indent > top.indent || b.indent == top.indent && b.isList && !top.isList) {
		s.open = append(s.open, b)
		return len(s.open) < maxDepth/2
	}
	for ; len(s.open) > 0; s.open = s.open[:len(s.open)-1] {
		if top = s.open[len(s.open)-1]; top == b {
			return true
		}
	}
	return false
}

// value reads what follows a key or a dash. It returns the text only if that is a word with no escapes.
func (s *skimmer) value(rest string) (word string, ok bool) {
	s.expect = nextEntry
	if rest == "" || rest[0] == '#' {
		s.expect = nested
		return "", true
	}
	if startsQuote(rest) {
		s.quote = rest[0]
		return s.quoted(rest[1:])
	}
	text, _, commented := strings.Cut(rest, " #")
	switch text = strings.TrimRight(text, " "); {
	case text == "|" || text == "|-" || text == "|+" || text == ">" || text == ">-" || text == ">+":
		s.expect = firstLines
		return "", true
	case text[0] == '[' || text[0] == '{':
		after, ok := cutFlow(rest, 0)
		return "", ok && endsLine(after)
	case !commented:
		s.expect = plainText
	}
	return text, !strings.ContainsAny(text[:1], "?:,[]{}#&*!|>'\"%@`") && !startsItem(text) && isPlain(text)
}

// quoted reads a line's part of a quoted value, as value does.
func (s *skimmer) quoted(rest string) (word string, ok bool) {
	end, understood := closingQuote(s.quote, rest)
	if end < 0 {
		s.expect = quotedText
		return "", understood
	}
	if s.expect = nextEntry; !strings.ContainsAny(rest[:end], `\'`) {
		word = rest[:end]
	}
	return word, endsLine(rest[end+1:])
}
