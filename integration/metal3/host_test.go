//go:build metal3

package metal3

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
	"unironic/integration/await"
	"unironic/integration/bmo"
)

const (
	hostKind           = bmo.HostKind
	rebootAnnotation   = "reboot.metal3.io"
	detachedAnnotation = "baremetalhost.metal3.io/detached"
)

// host is a simulated machine and its BareMetalHost. It is in one test at a time.
type host struct {
	*site
	*sim.Machine
	address *url.URL
	spec    object

	t *testing.T
	// failed keeps a host out of later phases, which would only wait in vain.
	failed bool
	// errorsExpected is for hosts whose BMC is made to fail. Any other must never show an error.
	errorsExpected bool
}

// addHost adds a machine to the rack. The spec is merged into the usual one of its BareMetalHost.
func (s *site) addHost(t *testing.T, scheme string, config sim.MachineConfig, spec object) *host {
	config.IPMI = scheme == "ipmi"
	machine, err := s.rack.Add(config)
	require.NoError(t, err)
	address := fmt.Sprint(scheme, strings.TrimPrefix(machine.Address(), "https"),
		machine.DriverInfo()["redfish_system_id"])
	if config.IPMI {
		address = fmt.Sprint("ipmi://127.0.0.1:", machine.IPMIDriverInfo()["ipmi_port"])
	}
	parsed, err := url.Parse(address)
	require.NoError(t, err)
	return &host{site: s, Machine: machine, address: parsed, spec: spec, t: t}
}

// phase takes all the hosts through a scenario at once, each in a subtest.
func phase(t *testing.T, name string, hosts []*host, scenario func(*host)) {
	t.Run(name, func(t *testing.T) {
		var running sync.WaitGroup
		for _, h := range hosts {
			running.Go(func() {
				t.Run(h.Name(), func(t *testing.T) {
					if h.failed {
						t.Skip("this host failed in an earlier phase")
					}
					h.t = t
					t.Cleanup(h.endPhase)
					scenario(h)
				})
			})
		}
		running.Wait()
	})
}

func (h *host) endPhase() {
	if _, shown := h.watch.Seen(h.Name()); !h.errorsExpected {
		assert.Empty(h.t, shown, "errors that the host showed")
	}
	if h.failed = h.t.Failed(); h.failed {
		var page struct {
			History []struct{ State, Event string }
		}
		if err := h.api.Call(http.StatusOK, "GET", "/unironic/history?node=default~"+h.Name(), &page); err != nil {
			h.t.Log(err)
		}
		for _, entry := range page.History[max(0, len(page.History)-12):] {
			h.t.Logf("history: %s: %s", entry.State, entry.Event)
		}
	}
}

func (h *host) hasRedfish() bool { return h.address.Scheme != "ipmi" }

func (h *host) register() {
	h.t.Helper()
	spec := object{
		"online": true, "bootMACAddress": h.MAC(),
		"bmc": object{
			"address": h.address.String(), "credentialsName": h.Name(), "disableCertificateVerification": true,
		},
	}
	maps.Copy(spec, h.spec)
	h.Create(h.t, bmo.Secret(h.Name(), object{"username": bmcUser, "password": bmcPassword}),
		bmo.Resource(hostKind, h.Name(), spec))
}

// patch merges into the spec of the host, or of another resource with its name.
func (h *host) patch(kind string, spec object) {
	h.t.Helper()
	require.NoError(h.t, h.Merge(kind, h.Name(), bmo.Encode(h.t, object{"spec": spec})))
}

// annotate takes a string, or nil to remove the annotation.
func (h *host) annotate(key string, value any) {
	h.t.Helper()
	require.NoError(h.t,
		h.Merge(hostKind, h.Name(), bmo.Encode(h.t, object{"metadata": object{"annotations": object{key: value}}})))
}

func (h *host) current() bmo.Host {
	current, _ := h.watch.Seen(h.Name())
	return current
}

// eventually keeps the operator looking at the host until check has no complaint.
func (h *host) eventually(check func() error) {
	h.t.Helper()
	defer h.watch.Hurry(h.Name())()
	await.Until(h.t, func() error {
		h.t.Helper()
		current, shown := h.watch.Seen(h.Name())
		if !h.errorsExpected && len(shown) > 0 {
			h.t.FailNow() // endPhase says why
		}
		if err := check(); err != nil {
			return fmt.Errorf("%w; the host is %+v", err, current.Status)
		}
		return nil
	})
}

func (h *host) await(what string, wanted func(bmo.Host) bool) (current bmo.Host) {
	h.t.Helper()
	h.eventually(func() error {
		current = h.current()
		return await.Check(wanted(current), "no %s", what)
	})
	return current
}

// awaitState waits for the host to be at rest in a state, and switched on as its spec says.
func (h *host) awaitState(state string) bmo.Host {
	h.t.Helper()
	return h.await("rest in state "+state, func(current bmo.Host) bool {
		return current.Status.Provisioning.State == state && current.Status.OperationalStatus == "OK" &&
			current.Status.PoweredOn
	})
}

func (h *host) awaitMachine(wanted func(sim.Snapshot) bool) (machine sim.Snapshot) {
	h.t.Helper()
	h.eventually(func() error {
		machine = h.Snapshot()
		return await.Check(wanted(machine), "the machine is %+v", machine)
	})
	return machine
}

func (h *host) awaitRunning(software sim.Software) sim.Snapshot {
	h.t.Helper()
	return h.awaitMachine(func(machine sim.Snapshot) bool { return machine.Running == software })
}

// awaitLooks gives the operator several chances to act, so that a test can check that it does nothing.
func (h *host) awaitLooks() {
	h.t.Helper()
	for range 4 {
		before := h.current().Metadata.Annotations[bmo.ProdAnnotation]
		h.await("prod", func(current bmo.Host) bool {
			return current.Metadata.Annotations[bmo.ProdAnnotation] != before
		})
	}
}

func (h *host) fault(faults sim.Faults) { require.NoError(h.t, h.SetFaults(faults)) }

type node struct {
	UUID              string `json:"uuid"`
	State             string `json:"provision_state"`
	Fault             string `json:"fault"`
	Maintenance       bool   `json:"maintenance"`
	MaintenanceReason string `json:"maintenance_reason"`
}

func (h *host) nodePath() string { return "/v1/nodes/default~" + h.Name() }

func (h *host) awaitNode(wanted func(node) bool) (n node) {
	h.t.Helper()
	h.eventually(func() error {
		n = node{}
		if err := h.api.Call(http.StatusOK, "GET", h.nodePath(), &n); err != nil {
			return err
		}
		return await.Check(wanted(n), "the node is %+v", n)
	})
	return n
}

// awaitNodeIn also waits for the host to know its node, which may be a new one.
func (h *host) awaitNodeIn(state string) node {
	h.t.Helper()
	return h.awaitNode(func(n node) bool { return n.State == state && n.UUID == h.current().Status.Provisioning.ID })
}

func (h *host) detach() {
	h.t.Helper()
	h.annotate(detachedAnnotation, "")
	h.await("detaching", func(current bmo.Host) bool { return current.Status.OperationalStatus == "detached" })
	require.NoError(h.t, h.api.Call(http.StatusNotFound, "GET", h.nodePath(), nil))
}

func (h *host) askToDelete() {
	h.t.Helper()
	h.Remove(h.t, hostKind, h.Name())
}

func (h *host) awaitGone() {
	h.t.Helper()
	h.await("deletion", func(current bmo.Host) bool { return current.Gone })
	assert.NoError(h.t, h.api.Call(http.StatusNotFound, "GET", h.nodePath(), nil))
}
