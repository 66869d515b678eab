package manifests

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/action"
	chartcommon "helm.sh/helm/v4/pkg/chart/common"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	helmkube "helm.sh/helm/v4/pkg/kube"
	kubefake "helm.sh/helm/v4/pkg/kube/fake"
	releasecommon "helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"

	"github.com/kfctl/kfctl/internal/event"
	"github.com/kfctl/kfctl/internal/fault"
)

const (
	releaseKind         = "Helm release"
	releaseNameKey      = "meta.helm.sh/release-name"
	releaseNamespaceKey = "meta.helm.sh/release-namespace"
)

// release is a chart on its way into a cluster, or out of it.
type release struct {
	name, namespace string
	source          *chartSource // nil if it was dropped
	helm            *action.Configuration
	// last is its newest revision, if it has one.
	last   *releasev1.Release
	change event.Change
	// dropped is what the last revision has and the next will not.
	dropped []*object
}

func (r *release) key() key { return key{Kind: releaseKind, Namespace: r.namespace, Name: r.name} }

func (r *release) String() string { return r.key().String() }

// description is stored with a revision. An upgrade or rollback by hand replaces it.
func (r *release) description() string { return "Applied by kfctl, inputs " + r.source.digest }

func (r *release) installed() bool {
	return r.last != nil && r.last.Info.Status != releasecommon.StatusUninstalled
}

// upToDate reports whether the deployed revision came from these very inputs.
func (r *release) upToDate() bool {
	return r.installed() && r.last.Info.Status == releasecommon.StatusDeployed && r.last.Info.Description == r.description()
}

func (p *Plan) openRelease(ctx context.Context, r *release) (err error) {
	if r.helm, err = p.client.helm(r.namespace); err != nil {
		return err
	}
	return abandonable(ctx, r.readHistory)
}

func (r *release) readHistory() error {
	history, err := r.helm.Releases.History(r.name)
	for _, stored := range history {
		if revision, ok := stored.(*releasev1.Release); ok && (r.last == nil || revision.Version > r.last.Version) {
			r.last = revision
		}
	}
	if errors.Is(err, driver.ErrReleaseNotFound) {
		return nil
	}
	return err
}

func (p *Plan) addRelease(ctx context.Context, entry int, source *chartSource, kubernetes string) error {
	r := &release{name: source.Release, namespace: source.Namespace, source: source}
	if slices.ContainsFunc(p.releases, func(other *release) bool { return other != nil && other.key() == r.key() }) {
		return source.errorf("release", "%s is here twice", r).Fix("Give one of them another release: or namespace:.")
	}
	p.releases[entry] = r
	r.change = event.Change{Address: r.String(), Action: event.Create, Fields: []event.Field{{Path: "chart", After: chartName(source.about)}}}
	if p.client != nil {
		if err := p.openRelease(ctx, r); err != nil {
			return err
		}
	}
	if r.installed() && r.last.Info.Status.IsPending() && time.Since(r.last.Info.LastDeployed) < p.options.Timeout {
		return fault.Refuse("%s is %s, so another run may be at work on it", r, r.last.Info.Status).
			Fix("Run the command again later. A release that has been pending for longer than --timeout is taken over.")
	}
	rendered, err := p.render(ctx, r, kubernetes)
	if err != nil && ctx.Err() == nil {
		return source.errorf("chart", "rendering %s: %w", source.Chart, err).Fix("Check the chart's values and version.")
	} else if err != nil {
		return err
	}
	// Helm never upgrades what is under crds/, so kfctl applies those itself. Charts often ship the same ones.
	for _, file := range rendered.Chart.CRDObjects() {
		crds, err := r.objectsIn(file.Filename, string(file.File.Data), nil)
		if err != nil {
			return err
		}
		for _, o := range crds {
			if !slices.ContainsFunc(p.objects, func(other *object) bool { return other.key() == o.key() }) {
				p.add(entry, o)
			}
		}
	}
	// A chart may make up passwords and certificates on each rendering, so the same inputs stand for the same objects.
	if r.upToDate() {
		rendered = r.last
	}
	objects, err := r.objectsOf(rendered)
	for _, o := range objects {
		p.add(entry, o)
	}
	if err == nil && r.installed() {
		r.dropped, err = r.objectsOf(r.last)
	}
	return err
}

func chartName(about *chartv2.Metadata) string { return about.Name + " " + about.Version }

// render runs Helm's templates alone. Helm's own dry run fails on a kind that an earlier entry has yet to install.
func (p *Plan) render(ctx context.Context, r *release, kubernetes string) (*releasev1.Release, error) {
	chart, values, err := r.source.load()
	if err != nil {
		return nil, err
	}
	helm := quietHelm()
	helm.KubeClient, helm.Releases = &kubefake.PrintingKubeClient{Out: io.Discard}, storage.Init(driver.NewMemory())
	install := action.NewInstall(helm)
	install.ReleaseName, install.Namespace, install.IsUpgrade, install.SkipCRDs = r.name, r.namespace, r.installed(), true
	kinds := maps.Clone(p.catalog)
	definitions := slices.Collect(maps.Values(p.definitions))
	for _, file := range chart.CRDObjects() {
		crds, _ := r.objectsIn(file.Filename, string(file.File.Data), nil)
		for _, crd := range crds {
			definitions = append(definitions, newDefinition(crd))
		}
	}
	for _, d := range definitions {
		for version := range d.versions {
			kinds[d.kind.WithVersion(version)] = d.resource(version)
		}
	}
	var apis chartcommon.VersionSet
	for kind := range kinds {
		apis = append(apis, kind.GroupVersion().String(), kind.GroupVersion().String()+"/"+kind.Kind)
	}
	if p.client != nil {
		about, err := send(ctx, p.client.rest.Get().AbsPath("/version"))
		if err != nil {
			return nil, err
		}
		kubernetes = textAt(about.object, "gitVersion")
	}
	version, err := chartcommon.ParseKubeVersion(kubernetes)
	if err != nil {
		return nil, err
	}
	if p.client != nil {
		install.DryRunStrategy, helm.RESTClientGetter = action.DryRunServer, r.helm.RESTClientGetter
		helm.Capabilities = &chartcommon.Capabilities{KubeVersion: *version, APIVersions: apis, HelmVersion: chartcommon.DefaultCapabilities.HelmVersion}
	} else {
		install.DryRunStrategy, install.KubeVersion, install.APIVersions = action.DryRunClient, version, apis
	}
	result, err := install.RunWithContext(ctx, chart, values)
	rendered, _ := result.(*releasev1.Release)
	return rendered, err
}

func (r *release) objectsOf(revision *releasev1.Release) ([]*object, error) {
	var all []*object
	for _, part := range strings.Split("\n"+revision.Manifest, "\n---\n# Source: ")[1:] {
		template, text, _ := strings.Cut(part, "\n")
		objects, err := r.objectsIn(template, text, r)
		if err != nil {
			return nil, err
		}
		for _, o := range objects {
			stamp(o, "labels", "app.kubernetes.io/managed-by", "Helm")
			stamp(o, "annotations", releaseNameKey, r.name)
			stamp(o, "annotations", releaseNamespaceKey, r.namespace)
		}
		all = append(all, objects...)
	}
	return all, nil
}

// stamp adds what Helm adds to each object.
func stamp(o *object, section, name, value string) {
	metadata := mapAt(o.Object, "metadata")
	if metadata != nil && metadata[section] == nil {
		metadata[section] = map[string]any{}
	}
	if entries := mapAt(metadata, section); entries != nil {
		entries[name] = value
	}
}

// objectsIn places a chart's objects at its entry in cluster.yaml, since lines of rendered text mean nothing to the user.
func (r *release) objectsIn(template, text string, owner *release) ([]*object, error) {
	documents, err := readDocuments(template, []byte(text+"\n"))
	objects := make([]*object, len(documents))
	for i, document := range documents {
		if document.node = nil; r.source != nil {
			entry := r.source.errorf("chart", "")
			document.File, document.Line = entry.File, entry.Line
		}
		objects[i] = newObject(&object{Document: document, template: template, fallback: r.namespace, release: owner})
	}
	return objects, err
}

// settle decides on a release once its objects have been tried.
func (p *Plan) settle(r *release) {
	if !r.installed() {
		return
	}
	p.sortOutDropped(r)
	r.change = event.Change{Address: r.String(), Action: event.Update}
	before, after := chartName(r.last.Chart.Metadata), chartName(r.source.about)
	switch {
	case before != after:
		r.change.Fields = []event.Field{{Path: "chart", Before: before, After: after}}
	case r.last.Info.Status != releasecommon.StatusDeployed:
		r.change.Reason = "its last revision is " + r.last.Info.Status.String()
	case !r.upToDate():
		r.change.Reason = "its last revision was made from other values or files, or by hand"
	case slices.ContainsFunc(p.objects, func(o *object) bool { return o.release == r && o.change.Action != "" }):
		r.change.Reason = "its objects have drifted"
	default:
		r.change.Action = ""
	}
}

// sortOutDropped narrows the last revision's objects to those that nothing wants any more.
func (p *Plan) sortOutDropped(r *release) {
	for _, o := range r.dropped {
		if served := p.catalog.versionsOf(o.GroupVersionKind().GroupKind()); len(served) > 0 && served[0].namespaced {
			o.SetNamespace(cmp.Or(o.GetNamespace(), r.namespace))
		} else {
			o.SetNamespace("")
		}
		if o.change = removal(o.key()); o.GetAnnotations()[helmkube.ResourcePolicyAnno] == helmkube.KeepPolicy {
			o.change = event.Change{Action: event.Forget, Reason: "kept in the cluster, as the chart asks"}
		} else if o.change.Action == event.Delete {
			o.change.Reason = "no longer in " + r.String()
		}
	}
	r.dropped = where(r.dropped, func(o *object) bool { return p.byKey[o.key()] == nil })
}

// droppedRelease returns nil for one that has gone already.
func (p *Plan) droppedRelease(ctx context.Context, k key) (r *release, err error) {
	r = &release{name: k.Name, namespace: k.Namespace, change: removal(k)}
	r.change.Address = k.String()
	if err := p.openRelease(ctx, r); err != nil || !r.installed() {
		return nil, err
	}
	r.dropped, err = r.objectsOf(r.last)
	p.sortOutDropped(r)
	return r, err
}
