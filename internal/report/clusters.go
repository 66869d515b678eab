package report

import (
	"io"
	"strconv"

	"github.com/kfctl/kfctl/internal/audit"
	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/finding"
)

// WriteClusters shows each cluster's live version against its pin, as JSON or else as a table.
func WriteClusters(w io.Writer, format Format, at string, clusters []audit.Cluster, o Options) error {
	rows := make([]clusterRow, len(clusters))
	for i, cluster := range clusters {
		rows[i] = rowOf(cluster)
	}
	if format == JSON {
		return WriteJSON(w, map[string]any{"schema": 1, "at": at, "clusters": rows})
	}
	return Columns(w, []string{"NAME", "CLOUD", "REGION", "STATE", "LIVE", "PIN", "STATUS", "DAYS LEFT"}, cellsOf(rows), o)
}

// Trails reports whether a pool's nodes are on an older minor than their control plane.
func Trails(pool cloud.LivePool, live *cloud.Live) bool {
	return !pool.Version.IsZero() && pool.Version.Minor.Before(live.Version.Minor)
}

type clusterRow struct {
	Name     string          `json:"name"`
	Cloud    string          `json:"cloud"`
	Region   string          `json:"region"`
	State    string          `json:"state"`
	Live     *string         `json:"live"`
	Pin      *string         `json:"pin"`
	Held     bool            `json:"held"`
	Status   *finding.Status `json:"status"`
	DaysLeft *int            `json:"days_left"`
	Pools    []poolRow       `json:"pools"`
	pending  bool
}

type poolRow struct {
	Name    string       `json:"name"`
	Size    string       `json:"size"`
	Nodes   int          `json:"nodes"`
	Version *string      `json:"version"`
	State   cloud.Health `json:"state"`
}

func rowOf(c audit.Cluster) clusterRow {
	row := clusterRow{
		Name: c.Name, Cloud: c.Cloud, Region: c.Region, State: string(c.Presence), Held: c.Held,
		Pin: finding.OrNull(c.Pin.Kubernetes.String()), Pools: []poolRow{},
	}
	if c.Live == nil {
		return row
	}
	row.State, row.Live = string(c.Live.Health), new(c.Live.Version.String())
	row.Status, row.DaysLeft = &c.Findings[0].Status, c.Findings[0].DaysLeft
	for _, pool := range c.Live.Pools {
		row.Pools = append(row.Pools, poolRow{pool.Name, pool.Size, pool.Nodes, finding.OrNull(pool.Version.String()), pool.Health})
		row.pending = row.pending || Trails(pool, c.Live)
	}
	return row
}

func cellsOf(rows []clusterRow) [][]string {
	cells := make([][]string, len(rows))
	for i, row := range rows {
		live, pin, status, days := "-", "-", "-", "-"
		if row.Live != nil {
			live, status = *row.Live, string(*row.Status)
		}
		if row.pending {
			live += " (nodes pending)"
		}
		if row.Pin != nil {
			pin = *row.Pin
		}
		if row.Held {
			pin += " (held)"
		}
		if row.DaysLeft != nil {
			days = strconv.Itoa(*row.DaysLeft)
		}
		cells[i] = []string{row.Name, row.Cloud, row.Region, row.State, live, pin, status, days}
	}
	return cells
}
