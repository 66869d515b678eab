package manifests

import (
	"context"
	"log/slog"
	"slices"

	"helm.sh/helm/v4/pkg/action"
	helmkube "helm.sh/helm/v4/pkg/kube"
	releasecommon "helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	cliresource "k8s.io/cli-runtime/pkg/resource"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kfctl/kfctl/internal/event"
	"github.com/kfctl/kfctl/internal/fault"
)

const (
	// helmManager owns a release's fields, so that kfctl and the helm command can take turns without conflicts.
	helmManager = "helm"
	// keptRevisions is the helm command's default.
	keptRevisions = 10
)

//nolint:gochecknoinits // the settings are the libraries' globals, and must precede any concurrent use
func init() {
	// Helm would otherwise name the manager after this program's file.
	helmkube.ManagedFieldsManager = helmManager
	// Helm and kustomize also log through slog's and log's defaults, which go straight to stderr and quote values.
	slog.SetDefault(slog.New(slog.DiscardHandler))
}

func quietHelm() *action.Configuration {
	return action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler))
}

func (c *client) helm(namespace string) (*action.Configuration, error) {
	api, err := discovery.NewDiscoveryClientForConfigAndClient(c.config, c.rest.Client)
	if err != nil {
		return nil, err
	}
	cached := memory.NewMemCacheClient(api)
	helm := quietHelm()
	return helm, helm.Init(helmAccess{c.config, namespace, cached, restmapper.NewDeferredDiscoveryRESTMapper(cached)}, namespace, "secret")
}

// helmAccess gives Helm this cluster, in place of the user's kubeconfig.
type helmAccess struct {
	config    *rest.Config
	namespace string
	discovery discovery.CachedDiscoveryInterface
	mapper    meta.RESTMapper
}

func (a helmAccess) ToRESTConfig() (*rest.Config, error) { return rest.CopyConfig(a.config), nil }

func (a helmAccess) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return a.discovery, nil
}

func (a helmAccess) ToRESTMapper() (meta.RESTMapper, error) { return a.mapper, nil }

func (a helmAccess) ToRawKubeConfigLoader() clientcmd.ClientConfig {
	return clientcmd.NewDefaultClientConfig(*clientcmdapi.NewConfig(), &clientcmd.ConfigOverrides{Context: clientcmdapi.Context{Namespace: a.namespace}})
}

// sparingClient keeps Helm from deleting what holds data, or what has moved to another entry.
type sparingClient struct {
	*helmkube.Client
	wanted map[key]*object
}

func (c sparingClient) spares(info *cliresource.Info) bool {
	k := key{Group: info.Mapping.GroupVersionKind.Group, Kind: info.Mapping.GroupVersionKind.Kind, Name: info.Name}
	if info.Namespaced() {
		k.Namespace = info.Namespace
	}
	annotations, _ := meta.NewAccessor().Annotations(info.Object)
	return (k.holdsData() || c.wanted[k] != nil) && annotations[releasev1.HookAnnotation] == ""
}

func (c sparingClient) Update(before, after helmkube.ResourceList, options ...helmkube.ClientUpdateOption) (*helmkube.Result, error) {
	return c.Client.Update(before.Filter(func(info *cliresource.Info) bool { return after.Contains(info) || !c.spares(info) }), after, options...)
}

func (c sparingClient) Delete(objects helmkube.ResourceList, policy metav1.DeletionPropagation) (*helmkube.Result, []error) {
	if objects = objects.Filter(func(info *cliresource.Info) bool { return !c.spares(info) }); len(objects) == 0 {
		return &helmkube.Result{}, nil
	}
	return c.Client.Delete(objects, policy)
}

// runHelm reports a call of Helm's as the work on the release and its objects.
func (p *Plan) runHelm(ctx context.Context, r *release, objects []*object, call func() error) error {
	if inner, ok := r.helm.KubeClient.(*helmkube.Client); ok {
		r.helm.KubeClient = sparingClient{inner, p.byKey}
	}
	progress := event.Event{Type: event.ResourceStarted, Resource: r.String(), Action: r.change.Action}
	p.sink.Emit(progress)
	p.report(event.ResourceStarted, slices.Concat(objects, r.dropped)...)
	if err := call(); ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		message := err.Error()
		for _, o := range objects {
			message = o.censor(message)
		}
		progress.Type, progress.Message = event.ResourceFailed, message
		p.sink.Emit(progress)
		return fault.Invalid("%s: %s", r, message).Fix("Run the command again to go on, with a longer --timeout or with --wait=false if it was only slow.")
	}
	progress.Type = event.ResourceDone
	p.sink.Emit(progress)
	p.report(event.ResourceDone, slices.Concat(objects, r.dropped)...)
	return nil
}

// applyRelease leaves the waiting to Helm, whose hooks must run after it.
func (p *Plan) applyRelease(ctx context.Context, r *release, objects []*object) error {
	if err := p.removeAll(ctx, where(objects, func(o *object) bool { return o.change.Action == event.Replace })); err != nil {
		return err
	}
	force := slices.ContainsFunc(objects, func(o *object) bool { return o.takesFields })
	return p.runHelm(ctx, r, objects, func() error { return p.installOrUpgrade(ctx, r, force) })
}

func (p *Plan) installOrUpgrade(ctx context.Context, r *release, force bool) error {
	chart, values, err := r.source.load()
	if err != nil {
		return err
	}
	wait, waitOptions := helmkube.StatusWatcherStrategy, []helmkube.WaitOption{helmkube.WithWaitContext(ctx)}
	if p.options.NoWait {
		wait = helmkube.HookOnlyStrategy
	}
	if !r.installed() {
		install := action.NewInstall(r.helm)
		install.ReleaseName, install.Namespace, install.Description, install.Replace = r.name, r.namespace, r.description(), r.last != nil
		install.WaitStrategy, install.WaitOptions, install.Timeout = wait, waitOptions, p.options.Timeout
		install.SkipCRDs, install.ForceConflicts, install.TakeOwnership = true, force, force
		_, err = install.RunWithContext(ctx, chart, values)
		return err
	}
	if r.last.Info.Status.IsPending() {
		r.last.SetStatus(releasecommon.StatusFailed, "Abandoned by the run that began it")
		if err := r.helm.Releases.Update(r.last); err != nil {
			return err
		}
	}
	upgrade := action.NewUpgrade(r.helm)
	upgrade.Namespace, upgrade.Description, upgrade.MaxHistory = r.namespace, r.description(), keptRevisions
	upgrade.WaitStrategy, upgrade.WaitOptions, upgrade.Timeout = wait, waitOptions, p.options.Timeout
	upgrade.ResetValues, upgrade.ServerSideApply, upgrade.ForceConflicts, upgrade.TakeOwnership = true, "true", force, force
	_, err = upgrade.RunWithContext(ctx, r.name, chart, values)
	return err
}

func (p *Plan) uninstall(ctx context.Context, r *release) error {
	return p.runHelm(ctx, r, nil, func() error {
		uninstall := action.NewUninstall(r.helm)
		// Helm would wait for ever for what was spared.
		uninstall.WaitStrategy, uninstall.WaitOptions = helmkube.HookOnlyStrategy, []helmkube.WaitOption{helmkube.WithWaitContext(ctx)}
		uninstall.Timeout, uninstall.IgnoreNotFound, uninstall.DeletionPropagation = p.options.Timeout, true, "background"
		_, err := uninstall.Run(r.name)
		return err
	})
}
