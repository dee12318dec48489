package sim

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bougou/go-ipmi/pkg/types"
)

const (
	logCapacity = 1024
	logPageSize = 50

	codeNotPresent types.CompletionCode = 0xcb
)

// LogEntry is an event in a BMC's hardware log.
type LogEntry struct {
	Severity Health
	// Message is what Redfish shows. IPMI has no texts, and shows a memory error of the severity, or a system event.
	Message string
	// Time, if zero, is that of the BMC's clock.
	Time time.Time

	id int
}

// LogEvent adds to the hardware log. A full log drops its oldest entry.
func (m *Machine) LogEvent(entry LogEntry) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.logEvent(entry)
}

// ClearLog empties the hardware log, whose ids then start from 1 again.
func (m *Machine) ClearLog() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.log = nil
}

// SetHealthRollup changes the health of the machine's parts, and not the system's own.
func (m *Machine) SetHealthRollup(health Health) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.partsHealth = health
}

// The methods below need m.mu held.

func (m *Machine) healthRollup() Health {
	if m.health == HealthCritical || m.partsHealth == "" || m.partsHealth == HealthOK {
		return m.health
	}
	return m.partsHealth
}

func (m *Machine) logEvent(entry LogEntry) {
	const lastID = 0xfffe
	entry.Time, entry.Severity, entry.id = cmp.Or(entry.Time, m.clock.at(time.Now())), cmp.Or(entry.Severity, HealthOK), 1
	if len(m.log) > 0 {
		entry.id = m.log[len(m.log)-1].id%lastID + 1
	}
	m.log = append(m.log[max(0, len(m.log)+1-logCapacity):], entry)
}

// logServicesPath is under the manager on Dell's BMCs, and under the system on others.
func (m *Machine) logServicesPath() string {
	if m.isDell() {
		return managerPath + "/LogServices"
	}
	return systemPath + "/LogServices"
}

func (m *Machine) logEntriesPath() string { return m.logServicesPath() + "/Sel/Entries" }

func (m *Machine) linkLogs(path string, resource object) {
	if m.logServicesPath() == path+"/LogServices" {
		m.addOptional(resource, object{"LogServices": link(m.logServicesPath())})
	}
}

func (m *Machine) logResource(path string) object {
	switch services := m.logServicesPath(); path {
	case services:
		return collection("LogService", path, "Sel")
	case services + "/Sel":
		return object{
			"@odata.type": "#LogService.v1_2_0.LogService", "Id": "Sel", "Name": "System Event Log", "LogEntryType": "SEL",
			"ServiceEnabled": true, "MaxNumberOfRecords": logCapacity, "OverWritePolicy": "WrapsWhenFull",
			"Entries": link(m.logEntriesPath()),
		}
	}
	if id, isEntry := strings.CutPrefix(path, m.logEntriesPath()+"/"); isEntry {
		if i := slices.IndexFunc(m.log, func(entry LogEntry) bool { return strconv.Itoa(entry.id) == id }); i >= 0 {
			return m.logEntryResource(m.log[i])
		}
	}
	return nil
}

func (m *Machine) logEntryResource(entry LogEntry) object {
	id := strconv.Itoa(entry.id)
	return object{
		"@odata.id": m.logEntriesPath() + "/" + id, "@odata.type": "#LogEntry.v1_9_0.LogEntry", "Id": id,
		"Name": "Log Entry " + id, "EntryType": "SEL", "Created": entry.Time.Format(timeLayout),
		"Severity": entry.Severity, "Message": entry.Message,
	}
}

// logPage lists the entries inline. Dell's are newest first.
func (m *Machine) logPage(r redfishRequest) reply {
	skip, err := strconv.Atoi(cmp.Or(r.URL.Query().Get("$skip"), "0"))
	if err != nil || skip < 0 || skip > len(m.log) {
		return badRequest("QueryParameterOutOfRange", "The value of $skip is out of range.")
	}
	entries, members := slices.Clone(m.log), []object{}
	if m.isDell() {
		slices.Reverse(entries)
	}
	end := min(skip+logPageSize, len(entries))
	for _, entry := range entries[skip:end] {
		members = append(members, m.logEntryResource(entry))
	}
	page := collection("LogEntry", r.path)
	page["@odata.id"], page["Members"], page["Members@odata.count"] = r.path, members, len(entries)
	if end < len(entries) {
		page["Members@odata.nextLink"] = fmt.Sprintf("%s?$skip=%d", r.path, end)
	}
	return reply{status: http.StatusOK, body: page}
}

func (m *Machine) selInfo([]byte) ([]byte, types.CompletionCode) {
	const version, size = 0x51, 14
	info := make([]byte, size)
	info[0] = version
	binary.LittleEndian.PutUint16(info[1:], uint16(len(m.log)))
	binary.LittleEndian.PutUint16(info[3:], uint16((logCapacity-len(m.log))*16))
	return info, types.CodeOK
}

func (m *Machine) selEntry(request []byte) ([]byte, types.CompletionCode) {
	const first, last = 0, 0xffff
	if len(request) != 6 {
		return nil, types.CodeRequestDataTruncated
	}
	id := int(binary.LittleEndian.Uint16(request[2:]))
	i := slices.IndexFunc(m.log, func(entry LogEntry) bool { return entry.id == id || id == first })
	if id == last {
		i = len(m.log) - 1
	}
	if i < 0 {
		return nil, codeNotPresent
	}
	next := last
	if i+1 < len(m.log) {
		next = m.log[i+1].id
	}
	return append(binary.LittleEndian.AppendUint16(nil, uint16(next)), m.log[i].selRecord()...), types.CodeOK
}

func (e LogEntry) selRecord() []byte {
	const systemEvent, fromBMC, revision, sensorSpecific = 0x02, 0x20, 0x04, 0x6f
	sensor, offset := types.SensorTypeMemory, byte(0) // a correctable error
	switch e.Severity {
	case HealthCritical:
		offset = 1 // an uncorrectable one
	case HealthOK:
		sensor = types.SensorTypeSystemEvent // reconfigured
	}
	record := append(binary.LittleEndian.AppendUint16(nil, uint16(e.id)), systemEvent)
	record = binary.LittleEndian.AppendUint32(record, uint32(e.Time.Unix()))
	return append(record, fromBMC, 0, revision, byte(sensor), 1, sensorSpecific, offset, 0xff, 0xff)
}

// markFaults sets a chassis status's bit for a fan fault if the health is Warning, and for a power fault if Critical.
func (m *Machine) markFaults(status []byte) {
	switch m.healthRollup() {
	case HealthWarning:
		status[2] |= 1 << 3
	case HealthCritical:
		status[0] |= 1 << 3
	}
}
