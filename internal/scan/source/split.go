package source

import (
	"strings"
	"unicode/utf8"
)

// split finds where each top-level statement lies. That is some fifty times faster than parsing them, and keeps a
// broken statement from taking the rest with it.
func (f *File) split() {
	text, balanced := f.Text[:f.to], true
	for start := skipBlank(text, f.from); start < len(text); {
		if len(f.statements) == maxStatements {
			f.Fail(start, "it has more than the limit of %d statements", maxStatements)
			return
		}
		var end int
		if balanced {
			end, balanced = statementEnd(text, start, func(int, int) {})
		}
		if !balanced {
			end = nextUnindented(text, start)
		}
		statement := &Statement{File: f, Offset: start, Text: text[start:end]}
		statement.wellFormed = statement.readHeader() && balanced
		f.statements = append(f.statements, statement)
		start = skipBlank(text, end)
	}
}

func (s *Statement) readHeader() (wellFormed bool) {
	rest := s.Text
	for _, word := range []*string{&s.Type, &s.Labels[0], &s.Labels[1]} {
		*word = identifier(rest)
		length := len(*word)
		if quoted, ok := strings.CutPrefix(rest, `"`); ok {
			*word, _, _ = strings.Cut(quoted, `"`)
			length = min(len(*word)+2, len(rest))
		}
		rest = rest[skipBlank(rest, length):]
	}
	s.Attribute = s.Labels[0] == "" && strings.HasPrefix(rest, "=")
	return s.Type != "" && (s.Attribute || strings.HasPrefix(rest, "{"))
}

func identifier(text string) string {
	for i := range len(text) {
		if !isNamePart(text[i]) && text[i] < utf8.RuneSelf {
			return text[:i]
		}
	}
	return text
}

func isNamePart(c byte) bool {
	return c == '_' || c == '-' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// skipBlank passes over white space and comments.
func skipBlank(text string, at int) int {
	for at < len(text) {
		if c := text[at]; c == ' ' || c == '\t' || c == '\r' || c == '\n' {
			at++
		} else if end := commentEnd(text, at); end > at {
			at = end
		} else {
			break
		}
	}
	return at
}

// commentEnd is at itself where no comment starts. A comment's line break is not part of it.
func commentEnd(text string, at int) int {
	rest := text[at:]
	switch {
	case rest[0] == '#' || strings.HasPrefix(rest, "//"):
		line, _, _ := strings.Cut(rest, "\n")
		return at + len(line)
	case strings.HasPrefix(rest, "/*"):
		_, after, _ := strings.Cut(rest[2:], "*/")
		return len(text) - len(after)
	}
	return at
}

// statementEnd finds the first line break outside all brackets, strings, comments and heredocs.
func statementEnd(text string, at int, heredoc func(start, end int)) (end int, closed bool) {
	open := make([]byte, 0, 32)
	for ; at < len(text); at++ {
		if len(open) > 0 && open[len(open)-1] == '"' {
			switch c := text[at]; {
			case c == '\\', (c == '$' || c == '%') && at+2 < len(text) && text[at+1] == c && text[at+2] == '{':
				at++
			case c == '"':
				open = open[:len(open)-1]
			case c == '\n': // an unclosed string ends with its line
				open, at = open[:len(open)-1], at-1
			case (c == '$' || c == '%') && strings.HasPrefix(text[at+1:], "{"):
				open, at = append(open, '{'), at+1
			}
			continue
		}
		switch c := text[at]; c {
		case '"', '{', '[', '(':
			open = append(open, c)
		case '}', ']', ')':
			open = open[:max(0, len(open)-1)]
		case '#', '/':
			at = max(at, commentEnd(text, at)-1)
		case '<':
			if end := heredocEnd(text, at); end > at {
				heredoc(at, end)
				at = end - 1
			}
		case '\n':
			if len(open) == 0 {
				return at + 1, true
			}
		}
	}
	return len(text), len(open) == 0
}

// heredocEnd is at itself where no heredoc starts.
func heredocEnd(text string, at int) int {
	rest, ok := strings.CutPrefix(text[at:], "<<")
	rest = strings.TrimPrefix(rest, "-")
	if !ok {
		return at
	}
	marker := identifier(rest)
	rest, ok = strings.CutPrefix(strings.TrimPrefix(rest[len(marker):], "\r"), "\n")
	if !ok || marker == "" {
		return at
	}
	end := len(text) - len(rest)
	for line := range strings.Lines(rest) {
		if strings.TrimSpace(line) == marker {
			return end + len(strings.TrimSuffix(line, "\n"))
		}
		end += len(line)
	}
	return end
}

// nextUnindented guesses where the next statement starts, once brackets have proved unreliable.
func nextUnindented(text string, at int) int {
	end := at
	for line := range strings.Lines(text[at:]) {
		if end > at && identifier(line) != "" {
			break
		}
		end += len(line)
	}
	return end
}
