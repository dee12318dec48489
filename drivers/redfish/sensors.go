package redfish

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"unironic/drivers"
)

// A GH200 has 247 sensors in 10 chassis, and a request for each if it does not expand collections.
const (
	maxSensorRequests = 600
	maxSensorBytes    = 16 << 20
	// maxBoards is how many systems one machine may show. NVIDIA's GPU board is a second one.
	maxBoards = 3
)

var _ drivers.SensorReader = (*Machine)(nil)

// sensorWalk is one reading of a machine's sensors. Once it has stopped, it finds every resource absent.
type sensorWalk struct {
	op     *operation
	report drivers.SensorReport
	// expands means that a collection can bring its members along.
	expands         bool
	requests, bytes int
	// sources has the resources whose readings are in the report, since several others may quote one.
	sources map[string]bool
	stopped bool
	// failure voids the walk. gap is the first reason why it is incomplete.
	failure, gap error
}

// ReadSensors prefers Thermal and Power, which give all of a chassis's readings in two requests.
func (m *Machine) ReadSensors(ctx context.Context, _ string) (drivers.SensorReport, error) {
	return runAside(ctx, m, "read the sensors", func(op *operation) (none drivers.SensorReport, err error) {
		system, err := op.system(ctx)
		if err != nil {
			return none, err
		}
		root, err := op.service.serviceRoot(ctx)
		if err != nil {
			return none, err
		}
		w := &sensorWalk{
			op: op, expands: root.ProtocolFeaturesSupported.ExpandQuery.NoLinks.on, sources: map[string]bool{},
			report: drivers.SensorReport{Manufacturer: system.Manufacturer, Model: system.Model, UUID: system.UUID},
		}
		for _, chassis := range w.chassisOf(ctx, system, root) {
			w.readChassis(ctx, chassis)
		}
		w.readDrives(ctx, system)
		switch {
		case w.failure != nil:
			return none, w.failure
		case len(w.report.Sensors) == 0:
			return none, cmp.Or(w.gap, fmt.Errorf("%w: the BMC shows no sensor", drivers.ErrUnsupported))
		case w.gap != nil:
			w.report.Gap = w.gap.Error()
		}
		return w.report, nil
	})
}

// chassisOf lists the system's own chassis, and then the BMC's others unless it serves several machines. OpenBMC links
// a system to the BMC's board, which has few of the sensors.
func (w *sensorWalk) chassisOf(ctx context.Context, system *computerSystem, root *serviceRoot) []link {
	all := slices.Clone(system.Links.Chassis)
	if w.servesOneMachine(ctx, root) {
		for _, member := range w.list(ctx, root.Chassis, false) {
			all = append(all, member.link)
		}
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(all, func(chassis link) bool {
		key := normalPath(string(chassis))
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}

func (w *sensorWalk) servesOneMachine(ctx context.Context, root *serviceRoot) bool {
	if w.op.config.systemPath == "" { // It was found as the only one.
		return true
	}
	systems := w.list(ctx, root.Systems, false)
	if len(systems) < 2 || len(systems) > maxBoards {
		return len(systems) == 1
	}
	only, err := w.op.onlySystem(ctx)
	if errors.Is(err, drivers.ErrCredentials) || drivers.Retryable(err) {
		w.note(err)
	}
	return err == nil && normalPath(string(only)) == normalPath(string(w.op.links.system))
}

// get reports whether the resource could be read.
func (w *sensorWalk) get(ctx context.Context, from link, out any) bool {
	if from == "" || w.stopped {
		return false
	}
	if w.requests++; w.requests > maxSensorRequests || w.bytes > maxSensorBytes {
		w.stop(fmt.Errorf("reading stops after %d requests or %d MiB", maxSensorRequests, maxSensorBytes>>20))
		return false
	}
	got, err := w.op.get(ctx, from, out)
	if got != nil {
		w.bytes += len(got.body)
	}
	if err != nil && got != nil { // It is no JSON object.
		w.gap = cmp.Or(w.gap, err)
	} else if err != nil {
		w.note(err)
	}
	return err == nil
}

// note decides what a failed request means for the walk.
func (w *sensorWalk) note(err error) {
	switch r := refused(err); {
	case r != nil && r.status == http.StatusForbidden: // Each such answer costs a new login.
		w.stop(err)
	case errors.Is(err, drivers.ErrCredentials), errors.Is(err, drivers.ErrBusy), r == nil && drivers.Retryable(err):
		w.failure, w.stopped = err, true
	case !rejected(err): // OpenBMC answers 500 for a sensor whose part is off.
		w.gap = cmp.Or(w.gap, err)
	}
}

func (w *sensorWalk) stop(why error) { w.gap, w.stopped = why, true }

// listed is a member of a collection, with its body if the collection had that.
type listed struct {
	link link
	body json.RawMessage
}

func (l *listed) UnmarshalJSON(data []byte) error {
	var inline struct {
		ID string `json:"Id"`
	}
	if _ = json.Unmarshal(data, &inline); inline.ID != "" { // Anything else is a link at most.
		l.body = slices.Clone(data)
	}
	return l.link.UnmarshalJSON(data)
}

func (w *sensorWalk) list(ctx context.Context, from link, expand bool) (members []listed) {
	seen := map[link]bool{"": true}
	for !seen[from] {
		seen[from] = true
		var page struct {
			Members []listed
			Next    link `json:"Members@odata.nextLink"`
		}
		if expanded := expand && w.getExpanded(ctx, from, &page); !expanded && !w.get(ctx, from, &page) {
			break
		}
		for _, member := range page.Members {
			if !seen[member.link] && len(members) <= drivers.MaxSensors {
				seen[member.link] = true
				members = append(members, member)
			}
		}
		from = page.Next
	}
	return members
}

// getExpanded gives up expanding at the first failure, since BMCs offer it and then refuse it, or send too much.
func (w *sensorWalk) getExpanded(ctx context.Context, from link, out any) bool {
	if !w.expands || w.stopped || strings.Contains(string(from), "?") {
		return false
	}
	gap := w.gap
	w.expands = w.get(ctx, from+"?$expand=.($levels=1)", out)
	if !w.expands && (!w.stopped || errors.Is(w.failure, drivers.ErrUnreachable)) {
		w.gap, w.failure, w.stopped = gap, nil, false
	}
	return w.expands
}

// eachMember visits the members of a collection that can be read.
func eachMember[T any](ctx context.Context, w *sensorWalk, from link, visit func(link, T)) {
	for _, member := range w.list(ctx, from, true) {
		var fields T
		if (member.body != nil && decode(&answer{body: member.body}, &fields) == nil) ||
			w.get(ctx, member.link, &fields) {
			visit(member.link, fields)
		}
	}
}

// add leaves out a part that is absent, and a sensor that says nothing.
func (w *sensorWalk) add(sensor drivers.Sensor, state status, detail drivers.RedfishSensor) {
	if health := drivers.Health(state.Health); slices.Contains(
		[]drivers.Health{drivers.HealthOK, drivers.HealthWarning, drivers.HealthCritical}, health) {
		sensor.Health = health
	}
	// Such sensors often show 0.
	if slices.Contains([]string{"Disabled", "UnavailableOffline"}, state.State) {
		sensor.Value = nil
	}
	switch {
	case state.absent() || (sensor.Value == nil && sensor.Health == ""):
	case len(w.report.Sensors) == drivers.MaxSensors:
		w.stop(fmt.Errorf("only the first %d sensors are read", drivers.MaxSensors))
	default:
		detail.State, sensor.Redfish = state.State, &detail
		w.report.Sensors = append(w.report.Sensors, sensor)
	}
}

// readDrives asks SimpleStorage if there is one, which has its drives inline.
func (w *sensorWalk) readDrives(ctx context.Context, system *computerSystem) {
	type drive struct {
		Name, Model   string
		CapacityBytes decimal
		Status        status
	}
	type controller struct {
		ID      string `json:"Id"`
		Devices []drive
		Drives  []link
	}
	add := func(in controller, d drive) {
		d.Status.State = cmp.Or(d.Status.State, "Enabled") // HPE leaves it out.
		id := fmt.Sprintf("%s:%s@%s", d.Name, in.ID, path.Base(string(w.op.links.system)))
		w.add(drivers.Sensor{Kind: drivers.SensorDrive, ID: id, Name: d.Name}, d.Status,
			drivers.RedfishSensor{Model: d.Model, Capacity: d.CapacityBytes.text})
	}
	var links struct{ SimpleStorage link }
	_ = decode(system.source, &links) // It decoded without error before.
	eachMember(ctx, w, cmp.Or(links.SimpleStorage, system.Storage), func(_ link, found controller) {
		for _, device := range found.Devices {
			if size := device.CapacityBytes.value; size != nil && *size > 0 { // Dell lists backplanes too.
				add(found, device)
			}
		}
		for _, member := range found.Drives {
			if d := (drive{}); w.get(ctx, member, &d) {
				add(found, d)
			}
		}
	})
}
