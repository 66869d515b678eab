package fault

import (
	"strings"

	"github.com/agext/levenshtein"
)

// Suggest ends a message with the known word that name is a slip for. It is empty if none is that close.
func Suggest(name string, known []string) string {
	best, distance := "", 3
	for _, candidate := range known {
		if d := levenshtein.Distance(strings.ToLower(name), strings.ToLower(candidate), nil); d < distance && d <= len(name)/2 {
			best, distance = candidate, d
		}
	}
	if best == "" {
		return ""
	}
	return "; did you mean " + best + "?"
}
