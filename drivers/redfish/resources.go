package redfish

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	schema "github.com/stmcginnis/gofish/redfish"

	"unironic/drivers"
)

// The resources here hold only the fields that some operation needs. gofish's own structs fail as a whole on one odd
// value, so only its enumerations are used.

// link is a reference to another resource, given as an object or a bare string.
type link string

func (l *link) UnmarshalJSON(data []byte) error {
	var object struct {
		ID string `json:"@odata.id"`
	}
	if json.Unmarshal(data, &object) != nil {
		_ = json.Unmarshal(data, &object.ID) // Anything else is no link.
	}
	*l = link(object.ID)
	return nil
}

// flag is a boolean that may be absent, or spelled as a string.
type flag struct{ known, on bool }

func (f *flag) UnmarshalJSON(data []byte) error {
	text := strings.ToLower(strings.Trim(string(data), `"`))
	*f = flag{known: text == "true" || text == "false", on: text == "true"}
	return nil
}

// number is a whole number that may be absent, spelled as a string, or too large.
type number struct {
	known bool
	value int64
}

func (n *number) UnmarshalJSON(data []byte) error {
	whole, _, _ := strings.Cut(strings.Trim(string(data), `" `), ".")
	value, err := strconv.ParseInt(whole, 10, 64)
	*n = number{known: err == nil || errors.Is(err, strconv.ErrRange), value: value}
	return nil
}

func (n *number) pointer() *int64 {
	if !n.known {
		return nil
	}
	return new(n.value)
}

func (f *flag) pointer() *bool {
	if !f.known {
		return nil
	}
	return new(f.on)
}

type status struct{ State, Health, HealthRollup string }

func (s status) absent() bool { return s.State == "Absent" }

type serviceRoot struct {
	Vendor, Product                                string
	Systems, Managers                              link
	Registries, Tasks, UpdateService, EventService link
	Links                                          struct{ Sessions link }
	// SessionService is the fallback for a BMC that has sessions but no link to them.
	SessionService link

	Chassis                   link
	ProtocolFeaturesSupported struct{ ExpandQuery struct{ NoLinks flag } }
}

type collection struct {
	Members []link
	Next    link `json:"Members@odata.nextLink"`
}

type action struct {
	Target     string             `json:"target"`
	Info       link               `json:"@Redfish.ActionInfo"`
	ResetTypes []schema.ResetType `json:"ResetType@Redfish.AllowableValues"`
}

type computerSystem struct {
	progressFields

	Type         string `json:"@odata.type"`
	ManagerType  string
	ChassisType  string
	UUID         string
	SerialNumber string
	SKU          string
	Manufacturer string
	Model        string
	PowerState   schema.PowerState
	Boot         bootFields
	Status       status
	BiosVersion  string
	Bios         link
	Storage      link
	SecureBoot   link
	VirtualMedia link
	LogServices  link
	Settings     struct{ SettingsObject link } `json:"@Redfish.Settings"`
	Links        struct {
		ManagedBy, Managers, Chassis []link
		Oem                          struct {
			Dell struct{ DellRaidService link }
		}
	}
	Actions struct {
		Reset action `json:"#ComputerSystem.Reset"`
	}

	source *answer
}

// isSystem tells a system from a manager or a chassis, which have a power state too.
func (s *computerSystem) isSystem() bool {
	if s.Type != "" {
		return strings.HasPrefix(strings.TrimPrefix(s.Type, "#")+".", "ComputerSystem.")
	}
	return s.ManagerType == "" && s.ChassisType == "" &&
		(s.PowerState != "" || s.Boot != nil || s.Actions.Reset.Target != "")
}

// managers returns the links to the system's managers. Huawei calls them Managers instead of ManagedBy.
func (s *computerSystem) managers() []link {
	if len(s.Links.ManagedBy) > 0 {
		return s.Links.ManagedBy
	}
	return s.Links.Managers
}

type manager struct {
	Manufacturer, Model, SerialNumber string
	FirmwareVersion                   string
	VirtualMedia                      link
	Actions                           struct{ Oem map[string]json.RawMessage }
}

// decode fills out from a JSON object, leaving fields of an unexpected type empty.
func decode(got *answer, out any) error {
	body := bytes.TrimSpace(bytes.TrimPrefix(got.body, []byte("\xef\xbb\xbf")))
	if bytes.HasPrefix(body, []byte("{")) {
		err := json.Unmarshal(body, out)
		if _, oddField := errors.AsType[*json.UnmarshalTypeError](err); err == nil || oddField {
			return nil
		}
	}
	return fmt.Errorf("%w: HTTP %d to GET %s is no JSON object", drivers.ErrUnreachable, got.status, got.path)
}
