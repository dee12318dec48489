package sim

import (
	"slices"
	"time"
)

const (
	managerResetPath = managerPath + "/Actions/Manager.Reset"

	timeField    = "DateTime"
	offsetField  = "DateTimeLocalOffset"
	timeLayout   = "2006-01-02T15:04:05-07:00"
	offsetLayout = "-07:00"
)

type bmcClock struct {
	skew time.Duration
	zone *time.Location
}

// at returns what the clock shows at a true time.
func (c bmcClock) at(moment time.Time) time.Time { return moment.Add(c.skew).In(c.zone) }

// SetClockSkew puts the BMC's clock ahead of the true time, or behind it if skew is negative.
func (m *Machine) SetClockSkew(skew time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.clock.skew = skew
}

// The methods below need m.mu held.

func (m *Machine) manager() object {
	is := m.identity()
	now := m.clock.at(time.Now())
	links := object{"ManagerForServers": []object{link(systemPath)}}
	actions := object{"#Manager.Reset": object{
		"target": managerResetPath, "ResetType@Redfish.AllowableValues": m.managerResetTypes(),
	}}
	manager := object{
		"@odata.type":     "#Manager.v1_14_0.Manager",
		"Id":              managerID,
		"Name":            "Manager",
		"ManagerType":     "BMC",
		"Model":           is.managerModel,
		"FirmwareVersion": m.firmwareVersion(BMCFirmware),
		"Links":           links,
	}
	m.addOptional(manager, object{
		"Status":           healthy(),
		"Actions":          actions,
		"GraphicalConsole": object{"ServiceEnabled": false, "MaxConcurrentSessions": m.number(0)},
		timeField:          now.Format(timeLayout),
		offsetField:        now.Format(offsetLayout),
	})
	m.addManagerConsole(manager)
	m.linkLogs(managerPath, manager)
	if media := m.managerMediaPath(); media != "" {
		manager["VirtualMedia"] = link(media)
	}
	if m.isDell() {
		links["Oem"] = dellManagerLinks()
	}
	if key, target := m.importAction(); key != "" {
		actions["Oem"], manager["Actions"] = object{key: describeImport(target)}, actions
	}
	return manager
}

func (m *Machine) managerResetTypes() []string {
	if m.isDell() {
		return []string{resetGracefulRestart}
	}
	return []string{resetGracefulRestart, resetForceRestart}
}

func (m *Machine) resetManager(r redfishRequest) reply {
	const action = "Manager.Reset"
	switch resetType := field[string](r.body, "ResetType"); {
	case resetType == "":
		return parameterMissing(action, "ResetType")
	case !slices.Contains(m.managerResetTypes(), resetType):
		return parameterNotInList(action, "ResetType", resetType)
	}
	m.counts.ManagerResets++
	m.beginRestart()
	return noContent
}

// patchClock sets the time, the offset or both. An offset changes how the time is shown, not the moment.
func (m *Machine) patchClock(r redfishRequest) reply {
	if name := unknownKey(r.body, timeField, offsetField); name != "" {
		return propertyUnknown(name)
	}
	if len(r.body) == 0 {
		return propertyMissing(timeField)
	}
	clock := m.clock
	if _, given := r.body[timeField]; given {
		moment, err := time.Parse(time.RFC3339, field[string](r.body, timeField))
		if err != nil {
			return wrongFormat(timeField)
		}
		_, seconds := moment.Zone()
		clock = bmcClock{skew: time.Until(moment), zone: time.FixedZone("", seconds)}
	}
	if _, given := r.body[offsetField]; given {
		offset, err := time.Parse(offsetLayout, field[string](r.body, offsetField))
		if err != nil {
			return wrongFormat(offsetField)
		}
		_, seconds := offset.Zone()
		clock.zone = time.FixedZone("", seconds)
	}
	m.clock = clock
	m.counts.ClockWrites++
	m.revision++
	return noContent
}
