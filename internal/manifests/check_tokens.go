package manifests

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// cutFlow reads a word, a quoted text, or a one-line list or mapping of such values.
func cutFlow(s string, depth int) (after string, ok bool) {
	if _, after, ok = cutQuoted(s); ok {
		return after, true
	}
	if depth > maxDepth/4 {
		return "", false
	}
	closer := "]"
	if strings.HasPrefix(s, "{") {
		closer = "}"
	} else if !strings.HasPrefix(s, "[") {
		after = strings.TrimLeftFunc(s, isWordRune)
		return after, after != s && s[0] != '-'
	}
	s = strings.TrimLeft(s[1:], " ")
	for more := !strings.HasPrefix(s, closer); more; s = strings.TrimLeft(s, " ") {
		if closer == "}" {
			_, s, _ = cutKey(s) // without a key, nothing is left to be a value
		}
		if s, ok = cutFlow(s, depth+1); !ok {
			return "", false
		}
		s, more = strings.CutPrefix(strings.TrimLeft(s, " "), ",")
	}
	return strings.CutPrefix(s, closer)
}

func cutKey(content string) (key, rest string, ok bool) {
	const longest = 512 // YAML's own limit is 1024
	key, rest, ok = cutQuoted(content)
	if !ok {
		rest = strings.TrimLeftFunc(content, isWordRune)
		key = content[:len(content)-len(rest)]
	}
	if key == "" || len(key) > longest || strings.Contains(key, `\`) || rest != ":" && !strings.HasPrefix(rest, ": ") {
		return "", "", false
	}
	return key, strings.TrimLeft(rest[1:], " "), true
}

// cutQuoted reads quoted text that ends on its line.
func cutQuoted(s string) (inside, after string, ok bool) {
	if startsQuote(s) {
		if end, _ := closingQuote(s[0], s[1:]); end >= 0 {
			return s[1 : end+1], s[end+2:], true
		}
	}
	return "", "", false
}

// closingQuote is -1 if the line has none. It gives up at any but the commonest escapes.
func closingQuote(quote byte, s string) (end int, understood bool) {
	for i := 0; i < len(s); i++ {
		switch next := s[i+1:]; {
		case quote == '"' && s[i] == '\\':
			if i++; next != "" && !strings.Contains(`"\nt `, next[:1]) {
				return -1, false
			}
		case quote == '\'' && strings.HasPrefix(s[i:], "''"):
			i++
		case s[i] == quote:
			return i, true
		}
	}
	return -1, true
}

func startsQuote(s string) bool { return s != "" && (s[0] == '"' || s[0] == '\'') }

func startsEntry(s string) bool {
	_, _, isKey := cutKey(s)
	return isKey || startsItem(s)
}

func startsItem(s string) bool { return s == "-" || strings.HasPrefix(s, "- ") }

func isPlain(s string) bool { return !strings.Contains(s, ": ") && !strings.HasSuffix(s, ":") }

func endsLine(s string) bool {
	rest := strings.TrimLeft(s, " ")
	return rest == "" || rest[0] == '#' && rest != s
}

func isWordRune(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_' || r == '.' || r == '/' || r == '-'
}

// isPrintable leaves out tabs and every other kind of space and line end.
func isPrintable(line string) bool {
	for _, r := range line {
		if (r < ' ' || r > '~') && (r == utf8.RuneError || !unicode.IsPrint(r)) {
			return false
		}
	}
	return true
}
