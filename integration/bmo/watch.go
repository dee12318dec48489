package bmo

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
	ProdAnnotation = "unironic.test/prod"
	prodInterval   = 1500 * time.Millisecond
)

// Host has the fields of a BareMetalHost that the tests read.
type Host struct {
	Gone     bool `json:"-"`
	Metadata struct {
		Name        string
		Annotations map[string]string
	}
	Status struct {
		OperationalStatus, ErrorType, ErrorMessage string
		PoweredOn                                  bool
		Provisioning                               struct{ ID, State string }
		Hardware                                   *Hardware
		Conditions                                 []Condition
	}
}

func (h Host) summary() string {
	switch state := h.Status.Provisioning.State; {
	case h.Gone:
		return "gone"
	case state != "" && h.Status.PoweredOn:
		return state + ", powered on"
	default:
		return state
	}
}

type Condition struct{ Type, Status, Reason string }

type Hardware struct {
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

// Change is a moment at which a host's state or power changed.
type Change struct {
	Time  time.Time
	State string
}

// Watch follows every change of every host, so that it also sees an error that clears at once.
type Watch struct {
	mu      sync.Mutex
	hosts   map[string]Host
	errors  map[string][]string
	changes map[string][]Change

	// prodding is locked during each round of prods, so that no host is prodded after its wait has ended.
	prodding sync.Mutex
	waiting  []string
}

func StartWatch(t *testing.T, c *Cluster) *Watch {
	w := &Watch{hosts: map[string]Host{}, errors: map[string][]string{}, changes: map[string][]Change{}}
	output, err := c.kube.open(http.StatusOK, "GET",
		collection(HostKind)+"?watch=true&resourceVersion=0&timeoutSeconds=7200", "", "")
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

func (w *Watch) follow(events *json.Decoder) error {
	for {
		var event struct {
			Type   string
			Object Host
		}
		if err := events.Decode(&event); err != nil {
			return err
		}
		host, name := event.Object, event.Object.Metadata.Name
		host.Gone = event.Type == "DELETED"
		w.mu.Lock()
		if state := host.summary(); state != w.hosts[name].summary() {
			w.changes[name] = append(w.changes[name], Change{time.Now(), state})
		}
		w.hosts[name] = host
		text := host.Status.ErrorType + ": " + host.Status.ErrorMessage
		if text != ": " && !slices.Contains(w.errors[name], text) {
			w.errors[name] = append(w.errors[name], text)
		}
		w.mu.Unlock()
	}
}

func (w *Watch) prod(c *Cluster, round int) {
	w.prodding.Lock()
	defer w.prodding.Unlock()
	for _, name := range w.waiting {
		// This fails for a host that has just been deleted.
		_ = c.Merge(HostKind, name, fmt.Sprintf(`{"metadata": {"annotations": {%q: "%d"}}}`, ProdAnnotation, round))
	}
}

// Hurry has a host prodded until the function returned is called.
func (w *Watch) Hurry(name string) (stop func()) {
	w.prodding.Lock()
	defer w.prodding.Unlock()
	w.waiting = append(w.waiting, name)
	return func() {
		w.prodding.Lock()
		defer w.prodding.Unlock()
		w.waiting = slices.DeleteFunc(w.waiting, func(other string) bool { return other == name })
	}
}

// Seen returns a host as it is now, and every error that it has ever shown.
func (w *Watch) Seen(name string) (Host, []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.hosts[name], slices.Clone(w.errors[name])
}

// Changes returns a host's changes, oldest first.
func (w *Watch) Changes(name string) []Change {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.changes[name])
}
