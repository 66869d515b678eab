package aws

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/kfctl/kfctl/internal/spec"
	"github.com/kfctl/kfctl/internal/versions"
)

// The image families, for which kfctl picks the AMI type that suits the size.
const (
	al2023       = "al2023"
	bottlerocket = "bottlerocket"
)

func isFamily(image string) bool { return image == al2023 || image == bottlerocket }

// exactImage reads one of EKS's AMI types in any letter case. It is empty for anything else.
func exactImage(image string) types.AMITypes {
	known := types.AMITypes("").Values()
	if i := slices.IndexFunc(known, func(t types.AMITypes) bool { return strings.EqualFold(string(t), image) }); i >= 0 {
		return known[i]
	}
	return ""
}

// imageOf is the shortest way to write an AMI type.
func imageOf(ami types.AMITypes) string {
	switch ami {
	case types.AMITypesAl2023X8664Standard, types.AMITypesAl2023Arm64Standard:
		return al2023
	case types.AMITypesBottlerocketX8664, types.AMITypesBottlerocketArm64:
		return bottlerocket
	}
	return strings.ToLower(string(ami))
}

func inFamily(ami types.AMITypes, family string) bool {
	return strings.HasPrefix(string(ami), strings.ToUpper(family)+"_")
}

// dropped reports whether EKS publishes no such image for the minor: Amazon Linux 2 ends with 1.32.
func dropped(ami types.AMITypes, minor versions.Minor) bool {
	return inFamily(ami, "al2") && versions.Minor{Major: 1, Minor: 32}.Before(minor)
}

func (m *machine) arm() bool { return slices.Contains(m.Architectures, "arm64") }

func (m *machine) image(family string) types.AMITypes {
	architecture, variant := "_x86_64", ""
	if m.arm() {
		architecture = "_ARM_64"
	}
	switch {
	case slices.Contains(m.GPUMakers, "NVIDIA"):
		variant = "_NVIDIA"
	case family == al2023 && len(m.NeuronDevices) > 0:
		variant = "_NEURON"
	case family == al2023:
		variant = "_STANDARD"
	}
	return types.AMITypes(strings.ToUpper(family) + architecture + variant)
}

// amiType keeps what a pool already runs, so that a size which EC2 no longer lists stays as it is.
func (s *session) amiType(ctx context.Context, c *spec.Cluster, r *record, pool spec.Pool) (types.AMITypes, error) {
	for _, g := range r.groupsOf(pool.Name) {
		if g.size() == pool.Size && inFamily(g.AmiType, pool.Image) || strings.EqualFold(string(g.AmiType), pool.Image) {
			return g.AmiType, nil
		}
	}
	if !isFamily(pool.Image) {
		return exactImage(pool.Image), nil
	}
	m, err := s.machine(ctx, c.Region, pool.Size)
	if m == nil {
		return "", err // the launch template has the size, and EKS picks the image
	}
	return m.image(pool.Image), nil
}
