package scan

import (
	"bytes"
	"context"
	"iter"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unique"

	"github.com/kfctl/kfctl/internal/scan/flow"
	"github.com/kfctl/kfctl/internal/scan/source"
	"github.com/kfctl/kfctl/internal/walk"
)

// name is a variable's name, held once however many modules declare it.
type name = unique.Handle[string]

// glance is what is kept of a file that has been read but not parsed. Most files never get more.
type glance struct {
	// suspect marks a file that looks as if it holds a pin, so that a fault in it is a finding.
	suspect bool
	// start marks a file in which the search for a cluster can begin.
	start bool
	// acts marks Terraform that does more than declare variables and providers.
	acts  bool
	names []name   // the variables that it declares or sets
	keys  []name   // the variables that it sets to something like a pin
	calls []string // the folders of the local modules that it calls
}

// module is a folder of Terraform.
type module struct {
	path      string
	variables map[name]bool
	callers   []*module
	// relevant marks one that may lead to a cluster.
	relevant      bool
	acts          bool
	variableFiles []string
}

// index is the whole tree at a glance. Nothing changes it once it is built.
type index struct {
	*tree
	glances []glance // one for each of files
	modules map[string]*module
	byName  map[string][]*module // by the last part of the path
	// beside lists the variable files in each folder.
	beside map[string][]string
}

func newIndex(ctx context.Context, t *tree) *index {
	x := &index{tree: t, glances: make([]glance, len(t.files)), modules: map[string]*module{}, byName: map[string][]*module{}, beside: map[string][]string{}}
	walk.InParallel(ctx, len(t.files), func(buffer *bytes.Buffer, i int) { x.glances[i] = glanceAt(buffer, t.files[i]) })
	for i, path := range t.files {
		switch folder := filepath.Dir(path); source.Classify(path).Kind {
		case source.Terraform:
			m := x.modules[folder]
			if m == nil {
				m = &module{path: folder, variables: map[name]bool{}}
				x.modules[folder], x.byName[filepath.Base(folder)] = m, append(x.byName[filepath.Base(folder)], m)
			}
			m.acts = m.acts || x.glances[i].acts
			for _, variable := range x.glances[i].names {
				m.variables[variable] = true
			}
		case source.Variables:
			x.beside[folder] = append(x.beside[folder], path)
		default:
		}
	}
	x.markRelevant()
	x.assignVariableFiles()
	return x
}

func (x *index) markRelevant() {
	var queue []*module
	for i, path := range x.files {
		if source.Classify(path).Kind != source.Terraform {
			continue
		}
		m, start := x.modules[filepath.Dir(path)], x.glances[i].start
		for _, folder := range x.glances[i].calls {
			if called := x.modules[folder]; called != nil {
				called.callers = append(called.callers, m)
			} else {
				start = true // only a closer look can tell
			}
		}
		if start {
			queue = append(queue, m)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if m := queue[0]; !m.relevant {
			m.relevant, queue = true, append(queue, m.callers...)
		}
	}
}

// job is a module to evaluate, or a file that is evaluated by itself, and the files to check afterwards.
type job struct {
	module *module
	file   string
	check  []string
}

func (x *index) jobs() []job {
	byPath := map[string]job{}
	for path, m := range x.modules {
		if m.relevant {
			byPath[path] = job{module: m}
		}
	}
	for i, path := range x.files {
		key, kind := filepath.Dir(path), source.Classify(path).Kind
		if x.glances[i].start && kind != source.Terraform {
			key, byPath[path] = path, job{file: path}
		}
		if x.glances[i].suspect {
			j := byPath[key]
			j.check = append(j.check, path)
			byPath[key] = j
		}
	}
	var jobs []job
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		jobs = append(jobs, byPath[path])
	}
	return jobs
}

var (
	sourceArgument = regexp.MustCompile(`source"?\s*[=:]\s*"([^"\n]*)"`)
	pinLike        = regexp.MustCompile(`\b[vV]?1\.\d|(?i)latest|rapid|regular|stable|extended|unspecified|al2`)
)

func glanceAt(buffer *bytes.Buffer, path string) glance {
	text, err := source.ReadInto(buffer, path)
	fileName := source.Classify(path)
	if fileName.Kind == source.YAML {
		return glance{start: isEksctl(text) || embedsTerraform(text) || text == nil && err != nil}
	}
	file := source.New(path, text, err)
	g := glance{suspect: err != nil || mentionsVersionKey(file.Text)}
	if fileName.Kind == source.Terragrunt {
		g.start = slices.ContainsFunc(file.Statements(), func(s *source.Statement) bool {
			return s.Type == "include" || s.Type == "terraform" || s.Type == "inputs" || s.Type == "unit"
		})
		g.suspect = g.suspect && (g.start || err != nil || strings.Contains(file.Text, "locals"))
	}
	for _, statement := range file.Statements() {
		switch {
		case fileName.Kind == source.Variables && statement.Attribute:
			g.names = append(g.names, unique.Make(statement.Type))
			if fileName.JSON || pinLike.MatchString(statement.Text) {
				g.keys = append(g.keys, unique.Make(statement.Type))
			}
		case fileName.Kind != source.Terraform:
		case statement.Type == "variable":
			g.names = append(g.names, unique.Make(statement.Labels[0]))
		case statement.Type == "module":
			g.acts = true
			g.noteCall(statement)
		case statement.Type == "resource" || statement.Type == "data":
			g.acts = true
		}
	}
	if fileName.Kind == source.Terraform && (strings.Contains(file.Text, `"tfe_variable"`) || strings.Contains(file.Text, " tfvars ")) {
		for key := range versionKeys(file.Text) {
			g.keys = append(g.keys, unique.Make(key))
		}
	}
	if fileName.Kind == source.Terraform && declaresCluster(file.Text) {
		g.start, g.suspect = true, true
	}
	if fileName.Kind == source.Terraform && g.start {
		// Terragrunt can generate the declarations, so a use counts as one.
		for _, rest, found := strings.Cut(file.Text, "var."); found; _, rest, found = strings.Cut(rest, "var.") {
			g.names = append(g.names, unique.Make(rest[:len(rest)-len(strings.TrimLeftFunc(rest, isWordPart))]))
		}
	}
	g.suspect = g.suspect && !fileName.Sample
	return g
}

func (g *glance) noteCall(call *source.Statement) {
	g.start = g.start || call.File.JSON || mentionsVersionKey(call.Text)
	for _, match := range sourceArgument.FindAllStringSubmatch(call.Text, -1) {
		if folder, local := flow.LocalSource(filepath.Dir(call.File.Path), match[1]); local {
			g.calls = append(g.calls, folder)
		} else if roleOf(match[1]) >= clusterModule {
			g.start, g.suspect = true, true
		} else {
			g.start = g.start || strings.Contains(strings.TrimPrefix(match[1], "git::https://"), "//") // it may have a twin here
		}
	}
}

// declaresCluster goes by the text, so that it holds for a file that cannot be parsed.
func declaresCluster(text string) bool {
	for _, marker := range []string{"_cluster", "_node_", "vultr_kubernetes"} {
		for before, rest, found := strings.Cut(text, marker); found; before, rest, found = strings.Cut(rest, marker) {
			after := strings.TrimLeftFunc(rest, isWordPart)
			lead := strings.TrimRightFunc(before, isWordPart)
			_, known := resourceShape(before[len(lead):] + marker + rest[:len(rest)-len(after)])
			if known && !strings.HasPrefix(after, ".") && !strings.HasSuffix(strings.TrimRight(lead, `" `), "data") {
				return true
			}
		}
	}
	return strings.Contains(text, "Microsoft.ContainerService/managedClusters@") || strings.Contains(text, "managedClusters/agentPools@")
}

// versionKeys yields the names in a text that are like kubernetes_version.
func versionKeys(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for before, rest, found := strings.Cut(text, "ersion"); found; before, rest, found = strings.Cut(rest, "ersion") {
			if key := before[len(strings.TrimRightFunc(before, isWordPart)):] + "ersion"; isVersionKey(key) && !yield(key) {
				return
			}
		}
	}
}

func mentionsVersionKey(text string) bool {
	for range versionKeys(text) {
		return true
	}
	return strings.Contains(text, "release_channel")
}

func isWordPart(r rune) bool {
	return r == '_' || r == '-' || '0' <= r && r <= '9' || 'a' <= r|0x20 && r|0x20 <= 'z'
}

func isEksctl(text []byte) bool { return bytes.Contains(text, []byte("eksctl.io/v1")) }

func embedsTerraform(text []byte) bool {
	return bytes.Contains(text, []byte(` resource "`)) || bytes.Contains(text, []byte(` module "`))
}
