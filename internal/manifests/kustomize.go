package manifests

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/kfctl/kfctl/internal/fault"
	"github.com/kfctl/kfctl/internal/textfile"
)

func isKustomization(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), name)
}

// addKustomization builds it with plugins off, so that no file can name a program to run.
func (l *fileLoader) addKustomization(file string) error {
	disk := &watchedDisk{FileSystem: filesys.MakeFsOnDisk(), documents: map[string][]Document{}}
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(disk, filepath.Dir(file))
	if disk.refusal != nil {
		return disk.refusal
	} else if err != nil {
		return fault.Invalid("%w", err).At(file, 0).Fix("Mend the kustomization. Its plugins and helmCharts are not run.")
	}
	for _, resource := range built.Resources() {
		data, err := resource.AsYAML()
		if err != nil {
			return fault.Invalid("%w", err).At(file, 0)
		}
		documents, err := ReadDocuments(file, data)
		if err != nil {
			return err
		}
		for _, document := range documents {
			document.Line, document.node = 0, nil
			l.objects = append(l.objects, newObject(&object{Document: document, origins: disk.originsOf(document), fallback: l.namespace}))
		}
	}
	return nil
}

// watchedDisk holds a kustomization's files to the limits of any manifest, and keeps their lines for messages.
type watchedDisk struct {
	filesys.FileSystem
	documents map[string][]Document // by kind
	refusal   error
}

func (d *watchedDisk) ReadFile(path string) ([]byte, error) {
	data, err := textfile.Read(path, MaxBytes)
	if err != nil {
		return nil, err
	}
	if here, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(here, path); err == nil {
			path = relative
		}
	}
	// Other errors are kustomize's to judge: a generator's input need not be YAML.
	documents, err := ReadDocuments(path, data)
	if errors.Is(err, errTooComplex) {
		d.refusal = err
		return nil, err
	}
	for _, document := range documents {
		d.documents[document.GetKind()] = append(d.documents[document.GetKind()], document)
	}
	// Of a manifest in UTF-16, kustomize would read the first document alone. A generator's input keeps its bytes.
	if slices.ContainsFunc(documents, func(document Document) bool { return document.GetKind() != "" }) {
		return textfile.Decode(data)
	}
	return data, nil
}

// originsOf goes by the longest name that fits, since a kustomization may add a prefix and a suffix.
func (d *watchedDisk) originsOf(built Document) []Document {
	var origins []Document
	longest, builtName := 1, built.GetName()
	for _, source := range d.documents[built.GetKind()] {
		name := source.GetName()
		if len(name) < longest || !strings.Contains(builtName, name) {
			continue
		}
		if len(name) > longest {
			origins, longest = nil, len(name)
		}
		origins = append(origins, source)
	}
	return origins
}
