package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"time"
)

// Step is one unit of a plan. Name selects its code; the other fields are its arguments.
type Step struct {
	Name string `json:"name"`
	// Requested is the clean, deploy or service step that this one is a part of.
	Requested *RequestedStep `json:"task,omitempty"`
	URL       string         `json:"url,omitempty"`
	// Seconds replaces the step's usual timeout.
	Seconds int `json:"seconds,omitempty"`
	// AfterPOST means that the machine has been through POST for this step, to apply an earlier change.
	AfterPOST bool `json:"after_post,omitempty"`
	// AtNextStart leaves the POST that applies a setting, and the check after it, to later steps.
	AtNextStart bool `json:"at_next_start,omitempty"`
	// JustStarted means that the step before has switched the machine on.
	JustStarted bool `json:"just_started,omitempty"`
	// Setting is the boot setting to confirm, and Controller the RAID controller to change.
	Setting    string `json:"setting,omitempty"`
	Controller string `json:"controller,omitempty"`
	// Retry is set on the steps that boot a machine again.
	Retry *BootRetry `json:"retry,omitempty"`
	// Child is the UUID of the child node that is to run the requested step.
	Child string `json:"child,omitempty"`
	// Call is the request to send. AfterCalls means that the inspection rules' requests have been sent.
	Call       *APICall `json:"call,omitempty"`
	AfterCalls bool     `json:"after_calls,omitempty"`

	// A step has at most one of the following fields, which is stored under the key "choice".

	// Media is a kind of virtual drive.
	Media    string `json:"-"`
	BootMode string `json:"-"`
	// Component is the firmware to update.
	Component string `json:"-"`
	// KeyReset is a way to reset the secure boot keys.
	KeyReset string `json:"-"`
	// Required marks a change of secure boot that a client asked for by itself, and that may not be skipped.
	Required bool `json:"-"`
	// MissingVolumes is how many RAID volumes were missing before the last one was asked for.
	MissingVolumes int `json:"-"`

	// unknown is as Plan.Unknown.
	unknown string
}

// BootRetry is another try at a boot.
type BootRetry struct {
	// Count is 1 for the second try.
	Count int `json:"count,omitempty"`
	// Cause is a sentence for the history.
	Cause string `json:"cause,omitempty"`
	// Lost means that the boot has to be prepared again.
	Lost bool `json:"lost,omitempty"`
	// AfterLookup means that the agent had looked its node up, and cannot get further.
	AfterLookup bool `json:"after_lookup,omitempty"`
	// Waited is how much of the timeout for the agent the earlier tries have used.
	Waited time.Duration `json:"waited,omitempty"`
}

// stepFields is a Step without its JSON methods.
type stepFields Step

type storedStep struct {
	stepFields
	Choice string `json:"choice,omitempty"`
}

func (s Step) MarshalJSON() ([]byte, error) {
	stored := storedStep{stepFields(s), cmp.Or(s.Media, s.BootMode, s.Component, s.KeyReset)}
	if s.Required {
		stored.Choice = "required"
	} else if s.MissingVolumes > 0 {
		stored.Choice = strconv.Itoa(s.MissingVolumes)
	}
	return json.Marshal(stored)
}

func (s *Step) UnmarshalJSON(data []byte) error {
	stored, unknown, err := DecodeKnown[storedStep](data)
	stored.unknown = unknown
	if *s = Step(stored.stepFields); err != nil || stored.Choice == "" {
		return err
	}
	switch s.Name {
	case "eject_media", "attach_media":
		s.Media = stored.Choice
	case "set_boot_mode":
		s.BootMode = stored.Choice
	case "update_firmware":
		s.Component = stored.Choice
	case "reset_secure_boot_keys":
		s.KeyReset = stored.Choice
	case "enable_secure_boot", "disable_secure_boot":
		s.Required = true
	case "create_volumes":
		s.MissingVolumes, err = strconv.Atoi(stored.Choice)
	default:
		s.unknown = fmt.Sprintf("a choice for the step %q", Brief(s.Name))
	}
	return err
}

// RequestedStep is a clean, deploy or service step as Ironic's clients and agent name it.
type RequestedStep struct {
	Interface       string `json:"interface"`
	Name            string `json:"step"`
	Priority        int    `json:"priority"`
	Args            Object `json:"args,omitempty"`
	Abortable       bool   `json:"abortable,omitempty"`
	RebootRequested bool   `json:"reboot_requested,omitempty"`
	// OnChildren has the node's children run the step in its place: those whose UUIDs are in Children, or else all.
	OnChildren bool     `json:"execute_on_child_nodes,omitempty"`
	Children   []string `json:"limit_child_node_execution,omitempty"`
	// Repeat tells a step from the one before it, if the two are otherwise the same.
	Repeat bool `json:"repeat,omitempty"`
}

func (s RequestedStep) String() string { return s.Interface + "." + s.Name }

// RequestedStepsOf reads the steps of a request, a template or a runbook, whose form the API has checked.
func RequestedStepsOf(steps []Object) []RequestedStep {
	var requested []RequestedStep
	for _, step := range steps {
		args, _ := step["args"].(Object)
		priority, _ := strconv.Atoi(fmt.Sprint(step["priority"]))
		requested = append(requested, RequestedStep{
			Interface: Text(step, "interface"), Name: Text(step, "step"), Priority: priority, Args: args,
		})
	}
	return requested
}
