package yamlfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type nested struct {
	Items []nested `yaml:"items"`
}

func TestOversizedInputIsRefused(t *testing.T) {
	bomb := "items:\n- &a0 {items: []}\n"
	for i := range 12 {
		bomb += fmt.Sprintf("- &a%d {items: [%s]}\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	for text, want := range map[string]string{
		bomb:                                    "aliases",
		"items: " + strings.Repeat("[", 20_000): "depth",
		strings.Repeat("#", MaxBytes+1):         "limit of 1 MiB",
	} {
		path := filepath.Join(t.TempDir(), "file.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		doc, err := Load(path)
		if err == nil {
			err = doc.Decode(&nested{}, nil)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("have %.200v, want %q", err, want)
		}
	}
}
