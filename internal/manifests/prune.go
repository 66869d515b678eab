package manifests

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kfctl/kfctl/internal/event"
	"github.com/kfctl/kfctl/internal/fault"
)

const keptReason = "kept in the cluster: kfctl never deletes a CRD, a namespace or a volume"

// inventory is what a cluster's bootstrap has ever put there. It lives in the cluster, so that a team shares it.
type inventory struct {
	stored string
	// wanted is what the bootstrap holds now, and dropped what it once held and may still exist.
	wanted, dropped []key
	// unasked are dropped objects whose API does not answer. They stay on record.
	unasked  []key
	objects  []*object
	releases []*release
}

func inventoryObject(content string) *object {
	o := &object{resource: resource{corev1.SchemeGroupVersion.WithResource("configmaps"), true}}
	o.Object = map[string]any{
		"apiVersion": "v1", "kind": "ConfigMap", "data": map[string]any{"objects": content},
		"metadata": map[string]any{"namespace": metav1.NamespaceSystem, "name": "kfctl-bootstrap"},
	}
	return o
}

func (p *Plan) findDropped(ctx context.Context) error {
	record := inventoryObject("")
	live, err := p.client.get(ctx, record.resource, record.key())
	if err != nil {
		return err
	}
	inv := &inventory{stored: cmp.Or(textAt(live, "data", "objects"), "[]")}
	var recorded []key
	if err := json.Unmarshal([]byte(inv.stored), &recorded); err != nil {
		return fault.Invalid("%s is damaged: %w", record, err).Fix("Delete it. The next apply writes a new one, which knows nothing of what was dropped before.")
	}
	for _, o := range p.objects {
		if o.release == nil && o.template == "" {
			inv.wanted = append(inv.wanted, o.key())
		}
	}
	for _, r := range p.releases {
		if r != nil {
			inv.wanted = append(inv.wanted, r.key())
		}
	}
	p.inventory = inv
	for _, k := range recorded {
		if p.byKey[k] == nil && !slices.Contains(inv.wanted, k) {
			if err := p.noteDropped(ctx, k); err != nil {
				return err
			}
		}
	}
	err = each(ctx, inv.objects, func(ctx context.Context, o *object) (err error) {
		o.live, err = p.client.get(ctx, o.resource, o.key())
		return err
	})
	inv.objects = where(inv.objects, stillOurs)
	for _, o := range inv.objects {
		inv.dropped = append(inv.dropped, o.key())
	}
	for _, k := range inv.dropped {
		if k.holdsData() && !p.options.Prune {
			p.sink.Say(event.Warning, "%s is no longer in bootstrap. kfctl will not delete it; --prune stops tracking it.", k)
		} else if !p.options.Prune {
			p.sink.Say(event.Warning, "%s is no longer in bootstrap. It stays until you apply with --prune.", k)
		}
	}
	return err
}

func (p *Plan) noteDropped(ctx context.Context, k key) error {
	inv, kind := p.inventory, schema.GroupKind{Group: k.Group, Kind: k.Kind}
	if k.Kind == releaseKind {
		r, err := p.droppedRelease(ctx, k)
		if r != nil {
			inv.releases, inv.dropped = append(inv.releases, r), append(inv.dropped, k)
		}
		return err
	}
	if served := p.catalog.versionsOf(kind); len(served) > 0 {
		o := &object{resource: served[0], change: removal(k)}
		o.SetGroupVersionKind(kind.WithVersion(served[0].Version))
		o.SetNamespace(k.Namespace)
		o.SetName(k.Name)
		inv.objects = append(inv.objects, o)
	} else if p.silentGroups[k.Group] {
		inv.unasked = append(inv.unasked, k)
		p.sink.Say(event.Warning, "%s is no longer in bootstrap, and the server behind its API does not answer.", k)
	}
	return nil
}

func removal(k key) event.Change {
	if k.holdsData() {
		return event.Change{Action: event.Forget, Reason: keptReason}
	}
	return event.Change{Action: event.Delete, Reason: "no longer in bootstrap"}
}

// stillOurs is false for what has gone, and for what someone else has since made under that name. An
// object with nothing but a name has no manager at all.
func stillOurs(o *object) bool {
	managers := listAt(o.live, "metadata", "managedFields")
	return o.live != nil && (ownedFields(o.live) != nil || len(managers) == 0 || o.key().isNamespace())
}

// record writes the inventory, if the set has one and it has changed.
func (p *Plan) record(ctx context.Context) error {
	inv := p.inventory
	if inv == nil {
		return nil
	}
	var lines []string
	for _, k := range slices.Concat(inv.wanted, inv.dropped, inv.unasked) {
		lines = append(lines, show(k))
	}
	slices.Sort(lines)
	content := "[" + strings.Join(lines, ",\n") + "]"
	if content == inv.stored {
		return nil
	}
	inv.stored = content
	_, err := p.client.apply(ctx, inventoryObject(content), applyMode{force: true})
	return err
}

// prune deletes in reverse order, while the controllers that clear finalizers still run.
func (p *Plan) prune(ctx context.Context) error {
	inv := p.inventory
	if inv == nil || !p.options.Prune {
		return nil
	}
	for current := stageCustom; current >= stageDefinitions; current-- {
		objects := where(inv.objects, func(o *object) bool { return o.stage() == current })
		p.report(event.ResourceStarted, objects...)
		if err := p.removeAll(ctx, where(objects, func(o *object) bool { return o.change.Action == event.Delete })); err != nil {
			return err
		}
		p.report(event.ResourceDone, objects...)
	}
	for _, r := range inv.releases {
		if err := p.uninstall(ctx, r); err != nil {
			return err
		}
	}
	inv.dropped = nil
	return p.record(ctx)
}
