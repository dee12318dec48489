package integration

import (
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
)

// machineWork counts what must never happen twice for one request.
type machineWork struct{ imageWrites, erases, updates, volumes int }

func (w machineWork) plus(more machineWork) machineWork {
	return machineWork{
		w.imageWrites + more.imageWrites, w.erases + more.erases, w.updates + more.updates, w.volumes + more.volumes,
	}
}

// owner drives one node through the chaos. It keeps its own account of what it has asked for, because the history can
// lose requests.
type owner struct {
	*host
	// The machine had done before when the last request was sent, and that request asks for asked.
	before, asked machineWork
	// sentAt is the node's provision_updated_at then, and accepted says whether the answer was 202.
	sentAt   time.Time
	accepted bool

	timesHeld int
}

func (o *owner) work() machineWork {
	machine := o.Snapshot()
	return machineWork{machine.ImageWrites, machine.Erases, machine.UpdateRequests, machine.VolumeCreations}
}

// cycle acts as baremetal-operator does: it looks at the node, and sends the request that the state calls for. The
// next look shows whether the request went through. Once told to stop, it goes on until the node is active.
func (o *owner) cycle(stopping *atomic.Bool) {
	for wasHeld := false; ; {
		n := o.await(func(n node) bool { return n.settled() && n.Fault != "power failure" })
		if n.Fault == "stale record" {
			if !wasHeld {
				o.timesHeld++
			}
			wasHeld = true
			o.release(n)
			continue
		}
		o.checkOutcome(n, wasHeld)
		if n.State == "active" && !wasHeld {
			if o.awaitRunning(sim.RunningDisk); stopping.Load() {
				return
			}
		}
		if n.State == "available" && n.InstanceInfo["image_source"] == nil {
			image := object{"image_source": o.images.Disk.URL, "image_checksum": o.images.Disk.SHA256}
			_, _ = o.try("PATCH", o.path(""), []object{{"op": "add", "path": "/instance_info", "value": image}})
			continue
		}
		request, asks := o.nextVerb(n, wasHeld)
		o.before, o.asked, o.sentAt = o.work(), asks, n.ProvisionUpdatedAt
		got, err := o.try("PUT", o.path("/states/provision"), request)
		o.accepted = err == nil && got.status == 202
		wasHeld = wasHeld && !o.accepted
	}
}

// checkOutcome requires that the last request was either carried out once and whole, or not at all.
func (o *owner) checkOutcome(n node, wasHeld bool) {
	if wasHeld {
		o.checkWork()
		return
	}
	if n.State != "manageable" || !strings.Contains(n.LastError, "failed over") { // manage leaves the last error
		require.Empty(o.t, n.LastError, "%s is in %s", n.Name, n.State)
	}
	require.False(o.t, n.ProvisionUpdatedAt.Before(o.sentAt), "%s went back to %s without maintenance", n.Name, n.State)
	if n.ProvisionUpdatedAt.Equal(o.sentAt) {
		require.False(o.t, o.accepted, "%s lost an accepted request without maintenance", n.Name)
		require.Equal(o.t, o.before, o.work(), "%s worked without a request", n.Name)
		return
	}
	require.Equal(o.t, o.before.plus(o.asked), o.work(), "%s is in %s", n.Name, n.State)
}

// checkWork allows for a request that was given up half way, and returns what the machine has done.
func (o *owner) checkWork() machineWork {
	done, most := o.work(), o.before.plus(o.asked)
	assert.True(o.t, done.imageWrites <= most.imageWrites && done.erases <= most.erases &&
		done.updates <= most.updates && done.volumes <= most.volumes, "%s did %+v, and was asked for %+v", o.Name(), done, most)
	return done
}

// release is the person who looks into a stale record. They have no use for what the machine runs, so they switch it
// off and unset maintenance.
func (o *owner) release(n node) {
	require.Contains(o.t, n.MaintenanceReason, "failed over")
	if o.Snapshot().PoweredOn {
		_, _ = o.try("PUT", o.path("/states/power"), object{"target": "power off"})
	} else {
		_, _ = o.try("DELETE", o.path("/maintenance"), nil)
	}
}

// nextVerb inspects a node and makes its volumes once, and updates its firmware after each deploy.
func (o *owner) nextVerb(n node, wasHeld bool) (object, machineWork) {
	machine, verb := o.Snapshot(), func(target string) object { return object{"target": target} }
	switch {
	case n.State == "manageable" && machine.InspectionPosts == 0:
		return verb("inspect"), machineWork{}
	case n.State == "manageable" && machine.VolumeCreations == 0:
		return object{"target": "clean", "clean_steps": []object{
			task("raid", "create_configuration", nil), task("deploy", "erase_devices_metadata", nil), biosTask(),
		}}, machineWork{erases: 1, volumes: 2}
	case n.State == "manageable":
		return verb("provide"), machineWork{erases: 1}
	case n.State == "available":
		return verb("active"), machineWork{imageWrites: 1}
	case n.State == "active" && !wasHeld && (o.asked.imageWrites > 0 || o.asked.updates > 0 && o.work() == o.before):
		image := o.rack.FirmwareImage(sim.BIOSFirmware, fmt.Sprint("9.", machine.ImageWrites))
		return object{"target": "service", "service_steps": []object{
			task("firmware", "update", object{"settings": []object{{"component": "bios", "url": image.URL}}}),
		}}, machineWork{updates: 1}
	case n.State == "enroll", strings.HasPrefix(n.State, "clean"), strings.HasPrefix(n.State, "inspect"):
		return verb("manage"), machineWork{}
	default:
		return verb("deleted"), machineWork{erases: 1}
	}
}
