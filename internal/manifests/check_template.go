package manifests

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"

	"github.com/kfctl/kfctl/internal/compat"
)

func isChartTemplate(path string) bool {
	dir, _ := filepath.Abs(filepath.Dir(path)) // a path that cannot be resolved is in no chart
	for parent := filepath.Dir(dir); parent != dir; dir, parent = parent, filepath.Dir(parent) {
		if filepath.Base(dir) == "templates" {
			if _, err := os.Stat(filepath.Join(parent, "Chart.yaml")); err == nil {
				return true
			}
		}
	}
	return false
}

// surveyTemplate reads the objects whose apiVersion and kind are written out, and outside any condition. Charts keep
// old APIs behind conditions on purpose, so the others are only counted.
func surveyTemplate(text []byte) (survey Survey) {
	var use compat.Use
	depth, number := 0, 0
	for raw := range bytes.Lines(text) {
		if number++; isSeparator(raw) {
			use = compat.Use{}
		}
		line := string(raw)
		key, value, _ := strings.Cut(line, ":")
		value, _, _ = strings.Cut(value, "#")
		value = strings.Trim(value, " \t\r\n\"'")
		switch {
		case key != "apiVersion" && key != "kind":
		case depth > 0 || strings.Contains(value, "{{"):
			survey.Templates = 1
		case key == "kind":
			use.Kind = value
		default:
			use.APIVersion, use.Line = value, number
		}
		if use.APIVersion != "" && use.Kind != "" {
			survey.Uses, use = append(survey.Uses, use), compat.Use{}
		}
		depth += blocksOpened(line)
	}
	survey.Objects = len(survey.Uses)
	return survey
}

// blocksOpened counts the template blocks that a line opens, less those that it ends.
func blocksOpened(line string) (opened int) {
	for _, action := range strings.Split(line, "{{")[1:] {
		action = strings.TrimLeft(action, "- \t")
		switch word := action[:strings.IndexAny(action+" ", " \t\r\n(}-")]; word {
		case "if", "with", "range", "define", "block":
			opened++
		case "end":
			opened--
		}
	}
	return opened
}
