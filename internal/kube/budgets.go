package kube

import (
	"context"
	"fmt"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	policyclient "k8s.io/client-go/kubernetes/typed/policy/v1"
	"k8s.io/client-go/rest"

	"github.com/kfctl/kfctl/internal/finding"
)

// BlockingBudgets finds the disruption budgets that would stop a node's drain now. Each is an error.
func BlockingBudgets(ctx context.Context, config *rest.Config) ([]finding.Finding, error) {
	client, err := policyclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, Deadline)
	defer cancel()
	budgets, err := client.PodDisruptionBudgets(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, Explain(err)
	}
	var findings []finding.Finding
	for _, budget := range budgets.Items {
		if !blocksDrain(budget) {
			continue
		}
		name, status := budget.Namespace+"/"+budget.Name, budget.Status
		cause, fix := "it lets none of its pods be evicted", "Add a replica, or loosen it: kubectl edit pdb -n %s %s"
		if status.CurrentHealthy < status.ExpectedPods {
			cause = fmt.Sprintf("%d of its %d pods are healthy and it needs %d", status.CurrentHealthy, status.ExpectedPods, status.DesiredHealthy)
			fix = "Mend the pods, or loosen it: kubectl edit pdb -n %s %s"
		}
		found := finding.Finding{Kind: finding.KindReadiness, Subject: name, Source: finding.SourceAPI, Fix: fmt.Sprintf(fix, budget.Namespace, budget.Name)}
		findings = append(findings, found.With(finding.StatusBroken, fmt.Sprintf("PodDisruptionBudget %s would block a drain: %s", name, cause)))
	}
	return findings, nil
}

func blocksDrain(budget policyv1.PodDisruptionBudget) bool {
	spec, status := budget.Spec, budget.Status
	if status.ObservedGeneration == 0 && status.ExpectedPods == 0 {
		// Its controller has not counted yet, so only the rule itself can tell.
		most := spec.MaxUnavailable.String()
		return most == "0" || most == "0%" || spec.MinAvailable.String() == "100%"
	}
	evictsUnhealthy := spec.UnhealthyPodEvictionPolicy != nil && *spec.UnhealthyPodEvictionPolicy == policyv1.AlwaysAllow
	return status.DisruptionsAllowed == 0 && status.ExpectedPods > 0 && (status.CurrentHealthy > 0 || !evictsUnhealthy)
}
