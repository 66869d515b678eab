package cli

import (
	"cmp"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/kfctl/kfctl/internal/audit"
	"github.com/kfctl/kfctl/internal/cloud"
	"github.com/kfctl/kfctl/internal/finding"
	"github.com/kfctl/kfctl/internal/report"
)

func (c *cli) listCommand() *cobra.Command {
	var clouds []string
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "Show each cluster's live version against its pin",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			format, err := c.format(report.Table, report.JSON)
			if err != nil {
				return err
			}
			clusters, result, err := c.app.Clusters(cmd.Context(), clouds)
			if err != nil {
				return err
			}
			rows := make([]clusterRow, len(clusters))
			for i, cluster := range clusters {
				rows[i] = rowOf(cluster)
			}
			switch {
			case format == report.JSON:
				err = c.writeJSON(map[string]any{"schema": 1, "at": result.At, "clusters": rows})
			case len(rows) == 0:
				c.say(c.Err, "There are no clusters here. Make one with kfctl create, or adopt one with kfctl import.")
			default:
				err = report.Columns(c.Out, []string{"NAME", "CLOUD", "REGION", "STATE", "LIVE", "PIN", "STATUS", "DAYS LEFT"}, cellsOf(rows), c.reportOptions())
			}
			return cmp.Or(err, c.remarks(result))
		},
	}
	c.cloudsFlag(cmd, &clouds)
	c.clockFlags(cmd.Flags())
	c.liveFlags(cmd.Flags())
	return cmd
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
		row.pending = row.pending || !pool.Version.IsZero() && pool.Version.Minor.Before(c.Live.Version.Minor)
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
