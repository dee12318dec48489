//go:build metal3

package metal3

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	// The operator rests for up to minutes, but looks at once when any annotation changes.
	prodAnnotation = "unironic.test/prod"
	prodInterval   = 1500 * time.Millisecond
)

// bareMetalHost has the fields of a BareMetalHost that the tests read.
type bareMetalHost struct {
	Gone     bool `json:"-"`
	Metadata struct {
		Name        string
		Annotations map[string]string
	}
	Status struct {
		OperationalStatus, ErrorType, ErrorMessage string
		PoweredOn                                  bool
		Provisioning                               struct{ ID, State string }
		Hardware                                   *hardware
		Conditions                                 []condition
	}
}

type condition struct{ Type, Status, Reason string }

type hardware struct {
	RAMMebibytes int
	SystemVendor struct{ Manufacturer, SerialNumber string }
	CPU          struct {
		Arch  string
		Count int
	}
	NICs []struct {
		MAC string
		PXE bool
	}
	Storage []struct{ SizeBytes int64 }
}

// watch follows every change of every host, so that it also sees an error that clears at once.
type watch struct {
	mu     sync.Mutex
	hosts  map[string]bareMetalHost
	errors map[string][]string

	// prodding is locked during each round of prods, so that no host is prodded after its wait has ended.
	prodding sync.Mutex
	waiting  []string
}

func startWatch(t *testing.T, c *cluster) *watch {
	w := &watch{hosts: map[string]bareMetalHost{}, errors: map[string][]string{}}
	output, err := c.kube.open(http.StatusOK, "GET",
		collection(hostKind)+"?watch=true&resourceVersion=0&timeoutSeconds=7200", "", "")
	require.NoError(t, err)
	var running sync.WaitGroup
	running.Go(func() {
		err := w.follow(json.NewDecoder(output))
		assert.Error(t, t.Context().Err(), "the watch of the hosts ended early: %v", err)
	})
	running.Go(func() {
		for round := 0; ; round++ {
			select {
			case <-t.Context().Done():
				return
			case <-time.After(prodInterval):
				w.prod(c, round)
			}
		}
	})
	t.Cleanup(func() {
		output.Close()
		running.Wait()
	})
	return w
}

func (w *watch) follow(events *json.Decoder) error {
	for {
		var event struct {
			Type   string
			Object bareMetalHost
		}
		if err := events.Decode(&event); err != nil {
			return err
		}
		host, name := event.Object, event.Object.Metadata.Name
		host.Gone = event.Type == "DELETED"
		w.mu.Lock()
		w.hosts[name] = host
		text := host.Status.ErrorType + ": " + host.Status.ErrorMessage
		if text != ": " && !slices.Contains(w.errors[name], text) {
			w.errors[name] = append(w.errors[name], text)
		}
		w.mu.Unlock()
	}
}

func (w *watch) prod(c *cluster, round int) {
	w.prodding.Lock()
	defer w.prodding.Unlock()
	for _, name := range w.waiting {
		// This fails for a host that has just been deleted.
		_ = c.merge(hostKind, name, fmt.Sprintf(`{"metadata": {"annotations": {%q: "%d"}}}`, prodAnnotation, round))
	}
}

// hurry has a host prodded until the function returned is called.
func (w *watch) hurry(name string) (stop func()) {
	w.prodding.Lock()
	defer w.prodding.Unlock()
	w.waiting = append(w.waiting, name)
	return func() {
		w.prodding.Lock()
		defer w.prodding.Unlock()
		w.waiting = slices.DeleteFunc(w.waiting, func(other string) bool { return other == name })
	}
}

// seen returns a host as it is now, and every error that it has ever shown.
func (w *watch) seen(name string) (bareMetalHost, []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.hosts[name], slices.Clone(w.errors[name])
}
