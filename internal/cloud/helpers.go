package cloud

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kfctl/kfctl/internal/spec"
)

// CheckChoice refuses a setting whose value is not offered, and says what is. What is "region" or "size", or the like.
func CheckChoice(c *spec.Cluster, setting, what, value string, offered []Choice) error {
	const mostListed = 24
	ids := make([]string, len(offered))
	for i, choice := range offered {
		ids[i] = choice.ID
	}
	if slices.Contains(ids, value) {
		return nil
	}
	slices.Sort(ids)
	more := ""
	if len(ids) > mostListed {
		slices.SortStableFunc(ids, func(a, b string) int { return sharedPrefix(b, value) - sharedPrefix(a, value) })
		ids, more = ids[:mostListed], fmt.Sprintf(", and %d more", len(ids)-mostListed)
	}
	return c.Refusef(setting, "the %s %q is not offered", what, value).Fix("Use one of %s%s.", strings.Join(ids, ", "), more)
}

func sharedPrefix(a, b string) int {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// Fingerprint is four characters that stand for the settings that replace a pool. A name that ends in it lets the
// new pool come up beside the old one.
func Fingerprint(settings ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(settings, "\x00")))
	return fmt.Sprintf("%x", sum[:2])
}

// Poll asks at once, then less and less often, until done says so or fails, or the limit has passed.
func Poll(ctx context.Context, limit time.Duration, done func(context.Context) (bool, error)) error {
	deadline := time.Now().Add(limit)
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 10*time.Second) {
		if finished, err := done(ctx); finished || err != nil {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("still not done after %s", limit)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}
