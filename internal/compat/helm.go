package compat

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
)

// maxRelease bounds a release once it is unpacked. Packed, Kubernetes holds it to 1 MiB.
const maxRelease = 64 << 20

// release is what matters here of Helm's record, which is the same in Helm 3 and 4.
type release struct {
	Name, Namespace, Manifest string
	Version                   int
	Chart                     struct {
		Metadata struct{ Name, AppVersion, KubeVersion string }
	}
}

// helmReleases reads Helm's records itself: Helm's own drivers neither page nor stop, and skip what they cannot decode.
func helmReleases(ctx context.Context, server rest.Interface, objects func([]byte) ([]Use, error)) (Inventory, error) {
	type parsed struct {
		revision int
		Inventory
	}
	newest := map[string]parsed{}
	var problems []error
	for _, store := range []string{"secrets", "configmaps"} {
		problems = append(problems, eachRelease(ctx, server, store, func(r release) error {
			name := r.Namespace + "/" + r.Name
			if r.Version < newest[name].revision {
				return nil
			}
			place, chart := Place{Origin: "Helm release " + name}, r.Chart.Metadata
			uses, err := objects([]byte(r.Manifest))
			for i := range uses {
				uses[i].Place = place
			}
			addon := Component{Name: chart.Name, Version: chart.AppVersion, KubeVersion: chart.KubeVersion, Unlisted: true, Place: place}
			newest[name] = parsed{r.Version, Inventory{Addons: []Component{addon}, Uses: uses}}
			return err
		}))
	}
	var inv Inventory
	for _, name := range slices.Sorted(maps.Keys(newest)) {
		inv.Add(newest[name].Inventory)
	}
	return inv, errors.Join(problems...)
}

func eachRelease(ctx context.Context, server rest.Interface, store string, visit func(release) error) error {
	var problems []error
	for next, more := "", true; more; more = next != "" {
		var page struct {
			Metadata struct{ Continue string }
			Items    []struct {
				Metadata struct{ Namespace, Name string }
				Data     struct{ Release string }
			}
		}
		result := server.Get().AbsPath("/api/v1", store).SetHeader("Accept", "application/json").
			Param("labelSelector", "owner=helm,status=deployed").Param("limit", "50").Param("continue", next).Do(ctx)
		body, err := result.Raw()
		if err != nil {
			return result.Error()
		}
		if err := json.Unmarshal(body, &page); err != nil {
			return err
		}
		for _, item := range page.Items {
			r, err := decodeRelease(item.Data.Release, store == "secrets")
			if err == nil {
				err = visit(r)
			}
			// The cause is left out: it could quote the release, which holds secrets.
			if err != nil {
				problems = append(problems, fmt.Errorf("%s/%s cannot be read as a release", item.Metadata.Namespace, item.Metadata.Name))
			}
		}
		next = page.Metadata.Continue
	}
	return errors.Join(problems...)
}

func decodeRelease(text string, inSecret bool) (r release, err error) {
	encoded := io.Reader(strings.NewReader(text))
	if inSecret {
		encoded = base64.NewDecoder(base64.StdEncoding, encoded)
	}
	packed, err := io.ReadAll(base64.NewDecoder(base64.StdEncoding, encoded))
	if err != nil {
		return r, err
	}
	plain, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return r, err
	}
	err = json.NewDecoder(io.LimitReader(plain, maxRelease)).Decode(&r)
	return r, err
}
