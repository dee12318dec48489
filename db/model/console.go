package model

import (
	"reflect"
	"regexp"
	"time"
)

// ConsoleBytesKept is how much of a console's newest output a recording keeps, and a new viewer is shown.
const ConsoleBytesKept = 256 << 10

// ConsoleNotePrefix begins each line that we add to a console's output, such as the note of a gap.
const ConsoleNotePrefix = "[unironic: "

// ConsoleState says whether a node's console can be seen. The values are stored, and shown to clients.
type ConsoleState string

// A console that is not live is tried again by itself, except after two refused logins in a row.
const (
	ConsoleConnecting     ConsoleState = "connecting"
	ConsoleLive           ConsoleState = "live"
	ConsoleInUse          ConsoleState = "in_use"
	ConsoleLoginRefused   ConsoleState = "login_refused"
	ConsoleHostKeyChanged ConsoleState = "host_key_changed"
	ConsoleUnsupported    ConsoleState = "unsupported"
	// ConsoleUnavailable is any other trouble: the BMC's, the database's or the conductor's.
	ConsoleUnavailable ConsoleState = "unavailable"
)

// ConsoleStatus is a state, with a sentence that says why.
type ConsoleStatus struct {
	State  ConsoleState `json:"state"`
	Reason string       `json:"reason"`
}

// Recording describes what a machine's console printed during one plan.
type Recording struct {
	ID        int64
	Operation Operation
	RequestID string
	StartedAt time.Time
	// EndedAt is nil and Outcome empty while the plan runs. The outcomes are those of a step.
	EndedAt *time.Time
	Outcome string
	// LiveAt is when the console was first live, if ever. Trouble is why it was last out of reach.
	LiveAt  *time.Time
	Trouble string
	Size    int64
}

// loginKey matches the keys of driver_info that say where a console is, or how to log in to it.
var loginKey = regexp.MustCompile(
	`console|^ssh_|_(address|system_id|username|password|kg_key|priv_level|cipher_suite|protocol_version)$|` +
		`^ipmi_(port|bridging|.*_channel)$`)

// SameConsoleLogin reports whether an edit has left alone how the node's console is reached.
func SameConsoleLogin(before, after *Node) bool {
	for _, info := range []Object{before.DriverInfo, after.DriverInfo} {
		for key := range info {
			if !reflect.DeepEqual(before.DriverInfo[key], after.DriverInfo[key]) && loginKey.MatchString(key) {
				return false
			}
		}
	}
	return before.Interface("power") == after.Interface("power") &&
		before.Interface("console") == after.Interface("console")
}
