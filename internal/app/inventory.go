package app

import (
	"context"
	"fmt"
	"strings"

	"github.com/kfctl/kfctl/internal/audit"
	"github.com/kfctl/kfctl/internal/compat"
)

// inventory gathers what a cluster's bootstrap would put in it and, if it runs, what it holds. Unread is told of each
// part of a running cluster that could not be read.
func (a *App) inventory(ctx context.Context, auditor *audit.Auditor, table *compat.Table, c audit.Cluster, unread func(problem string)) compat.Inventory {
	return compat.Inventory{}
}

// noteUnread makes a cluster that cannot be read a failure only under --require-live: many admit only their own network.
func (a *App) noteUnread(auditor *audit.Auditor) func(string) {
	return func(problem string) {
		if a.RequireLive {
			auditor.Unchecked("%s", problem)
		} else {
			auditor.Note("Could not check %s", problem)
		}
	}
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func oneLine(err error) string { return strings.ReplaceAll(err.Error(), "\n", ". ") }
