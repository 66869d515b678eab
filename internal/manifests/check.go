package manifests

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/kfctl/kfctl/internal/compat"
	"github.com/kfctl/kfctl/internal/fault"
	"github.com/kfctl/kfctl/internal/finding"
	"github.com/kfctl/kfctl/internal/textfile"
	"github.com/kfctl/kfctl/internal/walk"
)

// largeFile is the size from which files are parsed one at a time, so that memory does not grow with the cores.
const largeFile = 1 << 20

// Survey is what a look through manifests found. Its uses are only those of APIs that end.
type Survey struct {
	compat.Inventory
	Files, Objects int
	// Templates counts the Helm templates in which some object's API cannot be told without rendering.
	Templates int
}

func (s *Survey) add(other Survey) {
	s.Add(other.Inventory)
	s.Files, s.Objects, s.Templates = s.Files+other.Files, s.Objects+other.Objects, s.Templates+other.Templates
}

// Check looks through files and folders, or stdin for "-", for objects whose API ends. It reads files as they are
// written, and renders nothing. It passes over what is no manifest, and goes on after one that cannot be read.
func Check(ctx context.Context, apis *compat.APIs, paths []string, stdin io.Reader) (Survey, error) {
	var survey Survey
	var files []string
	listed := map[string]bool{}
	for _, path := range paths {
		if path == "-" && stdin != nil {
			data, err := textfile.ReadFrom(stdin, "stdin", MaxBytes)
			if err == nil && len(bytes.TrimSpace(data)) == 0 {
				err = fault.Invalid("stdin is empty").Fix("Check the command that should have written the manifests.")
			}
			if err != nil {
				return Survey{}, err
			}
			survey.add(surveyOf(apis, "stdin", data))
			stdin = nil
			continue
		}
		listing, err := walk.Files(ctx, path, isManifestName)
		if missing, ok := errors.AsType[*fs.PathError](err); ok {
			return Survey{}, fault.Invalid("%w", missing.Err).At(path, 0).Fix("Name a manifest, or a folder of them.")
		} else if err != nil {
			return Survey{}, err
		}
		for _, failure := range listing.Unreadable {
			survey.Unread = append(survey.Unread, unreadable(failure.Path, failure.Err))
		}
		for _, file := range listing.Files {
			if !listed[file] {
				listed[file], files = true, append(files, file)
			}
		}
	}
	for _, part := range surveyFiles(ctx, apis, files) {
		survey.add(part)
	}
	return survey, ctx.Err()
}

func surveyFiles(ctx context.Context, apis *compat.APIs, files []string) []Survey {
	parts := make([]Survey, len(files))
	var large sync.Mutex
	walk.InParallel(ctx, len(files), func(buffer *bytes.Buffer, i int) { parts[i] = surveyFile(apis, files[i], buffer, &large) })
	return parts
}

func surveyFile(apis *compat.APIs, path string, buffer *bytes.Buffer, large *sync.Mutex) Survey {
	file, err := os.Open(path)
	if err == nil {
		defer func() { _ = file.Close() }()
		buffer.Reset()
		_, err = buffer.ReadFrom(io.LimitReader(file, MaxBytes+1))
	}
	if err != nil {
		return Survey{Inventory: compat.Inventory{Unread: []finding.Finding{unreadable(path, err)}}}
	}
	if buffer.Len() > largeFile {
		large.Lock()
		defer large.Unlock()
	}
	return surveyOf(apis, path, buffer.Bytes())
}

func surveyOf(apis *compat.APIs, path string, data []byte) (survey Survey) {
	text, err := textfile.Decode(data)
	switch {
	case err != nil:
	case !bytes.Contains(text, []byte("apiVersion")) || !bytes.Contains(text, []byte("kind")):
		return survey
	case len(data) > MaxBytes:
		err = fault.Invalid("larger than the limit of %d MiB", MaxBytes>>20).Fix("Split the file.")
	case bytes.Contains(text, []byte("{{")) && isChartTemplate(path):
		survey = surveyTemplate(text)
	default:
		var clean bool
		if survey.Objects, clean = skim(apis, string(text)); !clean {
			survey.Uses, err = Uses(text)
			survey.Objects = len(survey.Uses)
		}
	}
	survey.Files = min(1, survey.Objects)
	survey.Uses = slices.DeleteFunc(survey.Uses, func(use compat.Use) bool { return !apis.Ends(use.APIVersion, use.Kind) })
	for i := range survey.Uses {
		survey.Uses[i].File = shown(path)
	}
	if err != nil {
		survey.Unread = []finding.Finding{unreadable(path, err)}
	}
	return survey
}

func unreadable(path string, err error) finding.Finding {
	f := finding.Unreadable(err)
	f.File = shown(cmp.Or(f.File, path))
	return f
}

// shown is a path as findings give it: from the working folder, with forward slashes.
func shown(path string) string {
	if filepath.IsAbs(path) {
		here, _ := os.Getwd() // without it the path stays absolute
		if relative, err := filepath.Rel(here, path); err == nil {
			path = relative
		}
	}
	return filepath.ToSlash(path)
}
