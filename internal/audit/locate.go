package audit

import (
	"cmp"
	"context"
	"slices"

	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/versions"
)

// listAbove is the number of clusters in one account above which listing it takes fewer calls than finding each.
const listAbove = 8

// account is the clusters here that one login and project should see.
type account struct {
	place
	clusters []Cluster
	every    bool // those with no folder are wanted too
}

// locate fills in what is live, and adds the clusters that have no folder on the clouds in everyOn.
func (a *Auditor) locate(ctx context.Context, file *versions.File, clusters []Cluster, everyOn []string) []Cluster {
	var accounts []*account
	accountOf := func(name, project string) *account {
		at := place{name, cloud.Scope{Project: project}}
		i := slices.IndexFunc(accounts, func(known *account) bool { return known.place == at })
		if i < 0 {
			i, accounts = len(accounts), append(accounts, &account{place: at, every: slices.Contains(everyOn, name)})
		}
		return accounts[i]
	}
	for _, c := range clusters {
		group := accountOf(c.Cloud, c.Pin.Project)
		group.clusters = append(group.clusters, c)
	}
	for _, name := range everyOn {
		pin, _ := file.Pin(name)
		accountOf(name, pin.Project)
	}
	located := slices.Concat(Each(accounts, func(group *account) []Cluster { return a.locateIn(ctx, file, group) })...)
	foreign := func(c Cluster) int {
		if c.Spec == nil {
			return 1
		}
		return 0
	}
	// The default project may also be named outright, so a cluster can be seen twice.
	slices.SortStableFunc(located, func(x, y Cluster) int { return foreign(x) - foreign(y) })
	seen := map[[4]string]bool{}
	located = slices.DeleteFunc(located, func(c Cluster) bool {
		if c.Live == nil {
			return false
		}
		key := [4]string{c.Cloud, c.Live.Project, c.Live.Region, c.Live.ID}
		repeated := seen[key] && c.Spec == nil
		seen[key] = true
		return repeated
	})
	slices.SortStableFunc(located, func(x, y Cluster) int {
		return cmp.Or(foreign(x)-foreign(y), cmp.Compare(x.Name, y.Name), cmp.Compare(x.Cloud, y.Cloud), cmp.Compare(x.Region, y.Region))
	})
	return located
}

func (a *Auditor) locateIn(ctx context.Context, file *versions.File, group *account) []Cluster {
	session, err := a.Session(ctx, group.cloud)
	if err != nil {
		if !a.Missed(group.cloud, err) && a.Adapters[group.cloud] != nil {
			a.record(&a.notLocated, group.cloud)
		}
		return group.clusters
	}
	pin, _ := file.Pin(group.cloud)
	listed := group.every || len(group.clusters) > listAbove
	var fleet cloud.Fleet
	if listed {
		if fleet, err = session.Fleet(ctx, cloud.Scope{Region: pin.Region, Project: group.scope.Project}); err != nil {
			fleet.Unread = append(fleet.Unread, err)
		}
	}
	byName := map[string][]cloud.Live{}
	for _, live := range fleet.Clusters {
		byName[live.Name] = append(byName[live.Name], live)
	}
	clusters := Each(group.clusters, func(c Cluster) Cluster {
		return a.find(ctx, c, func() ([]cloud.Live, error) {
			if lives := byName[c.Name]; listed && (len(inRegion(lives, c.Region)) > 0 || len(fleet.Unread) == 0) {
				return lives, nil
			}
			return session.Find(ctx, PinScope(c.Pin), c.Name)
		})
	})
	if !group.every {
		return clusters
	}
	for _, err := range fleet.Unread {
		a.Missed(group.cloud, err)
	}
	for _, live := range fleet.Clusters {
		pin.Region, pin.Project = live.Region, group.scope.Project
		clusters = append(clusters, Cluster{Name: live.Name, Cloud: group.cloud, Region: live.Region, Pin: pin, Presence: Present, Live: &live})
	}
	return clusters
}

func (a *Auditor) find(ctx context.Context, c Cluster, named func() ([]cloud.Live, error)) Cluster {
	// The verdict will need the offer: asking now saves a round trip.
	go func() { _, _ = a.Offer(ctx, c.Cloud, PinScope(c.Pin)) }()
	if c.Spec.Account != "" {
		go func() { _, _ = a.Account(ctx, c.Cloud, PinScope(c.Pin)) }()
	}
	lives, err := named()
	account := c.Spec.Account
	if err == nil && account != "" {
		account, err = a.Account(ctx, c.Cloud, PinScope(c.Pin))
	}
	switch {
	case err != nil:
		a.Missed(c.Cloud, err)
	case account != c.Spec.Account:
		a.Unchecked("%s: it belongs in account %s, and the login is for %s", c.Name, c.Spec.Account, account)
	default:
		c.Presence = Absent
		if namesakes := inRegion(lives, c.Region); len(namesakes) > 0 {
			c.Presence, c.Live = Present, a.likeliest(namesakes)
		} else if len(lives) > 0 {
			c.Elsewhere = lives[0].Region
		}
	}
	return c
}

func inRegion(lives []cloud.Live, region string) []cloud.Live {
	return slices.DeleteFunc(slices.Clone(lives), func(live cloud.Live) bool { return live.Region != region })
}

// likeliest picks among clusters of one name and region. Only the state knows which is the folder's, and a check reads
// none, so it takes the oldest of those that kfctl manages, or else of all.
func (a *Auditor) likeliest(namesakes []cloud.Live) *cloud.Live {
	claimed := slices.DeleteFunc(slices.Clone(namesakes), func(live cloud.Live) bool { return live.Claim == "" })
	if len(claimed) == 0 {
		claimed = namesakes
	}
	live := slices.MinFunc(claimed, func(x, y cloud.Live) int { return x.Version.Compare(y.Version) })
	if len(namesakes) > 1 {
		a.Note("%d clusters in %s are named %s, and %s was taken for the one here.", len(namesakes), live.Region, live.Name, live.ID)
	}
	return &live
}
