package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"unironic/db/model"
	"unironic/internal/redact"
)

// The erase steps of ironic-python-agent.
const (
	eraseAll      = "erase_devices"
	eraseExpress  = "erase_devices_express"
	eraseMetadata = "erase_devices_metadata"
)

// methods are what the agent's own hardware manager does, with the settings that the conductor sends it.
var methods = map[string]string{
	eraseAll: "ATA or NVMe secure erase on a disk that offers it, and otherwise shred, with one pass of random data " +
		"and one of zeros. The agent does not report which a disk got.",
	eraseExpress: "NVMe secure erase on an NVMe disk, and only metadata on any other, or where the secure erase fails. " +
		"The agent does not report which an NVMe disk got.",
	eraseMetadata: "Only metadata: partition tables, and the signatures of file systems and volumes.",
}

// Erases reports whether a step of the agent erases disks. A custom one is known only by its name.
func Erases(step model.RequestedStep) bool {
	name := strings.ToLower(step.Name)
	return name != "erase_pstore" && slices.ContainsFunc([]string{"erase", "wipe", "shred", "sanitiz", "sanitis"},
		func(word string) bool { return strings.Contains(name, word) })
}

// DestroysData reports whether a step is known to destroy what is on the disks.
func DestroysData(step model.RequestedStep) bool {
	return Erases(step) || step.Name == "burnin_disk" ||
		step.Interface == "raid" && strings.HasSuffix(step.Name, "_configuration")
}

// EraseEnd is how an erase step ended.
type EraseEnd struct {
	Outcome model.EraseOutcome
	Error   string
	// Devices are those that the agent says it took on. It is nil if the agent does not say.
	Devices []string
}

// Inspection is a node's stored inventory, which stands in for an agent's list. The zero value is none.
type Inspection struct {
	Inventory model.Object
	At        time.Time
}

// Erasure makes the record of an erase step, without its UUID and its end.
func Erasure(
	node *model.Node, work *model.Plan, start model.EraseStart, end EraseEnd, inspection Inspection,
) model.Erasure {
	record := model.Erasure{
		Node: model.ErasedMachine{UUID: node.UUID}, Owner: node.Holders().Owner,
		Step: start.Step.String(), Runbook: work.Runbook, Outcome: end.Outcome, Error: end.Error,
		Method: methodOf(start.Step, work.AgentVersions), StartedAt: start.At.UTC(),
		RequestedBy: work.AskedBy.String(), RequestID: work.AskedBy.RequestID,
		DisksSource: "The agent listed the disks right before the erase.",
	}
	if node.Name != nil {
		record.Node.Name = *node.Name
	}
	serial, disks := start.Serial, slices.Clone(start.Disks)
	if !start.Listed {
		serial, disks = Hardware(node, inspection.Inventory)
		record.DisksSource = "The agent did not list the disks' serial numbers, and no inspection has."
		if len(disks) > 0 {
			record.DisksSource = "The agent did not list the disks. These are from the inspection of " +
				inspection.At.UTC().Format(time.DateOnly) + ", and may have been replaced since."
		}
	}
	record.Node.Serial = cmp.Or(node.Learned.Serial, serial)
	if start.Step.Name != eraseAll {
		end.Devices = nil
	}
	isCurrent := start.Listed || len(disks) == 0 && end.Devices != nil
	if isCurrent && end.Devices != nil {
		disks = reconcile(disks, end.Devices)
	}
	_, isStock := methods[start.Step.Name]
	for i, disk := range disks {
		disks[i].Scope = cmp.Or(disk.Scope, diskScope(start.Step.Name, disk.Name))
		if !isStock { // It may pass over no disk at all.
			disks[i].Skipped = ""
		}
		if !isStock || !isCurrent || end.Outcome != model.EraseSucceeded {
			disks[i].Scope = model.ScopeUnknown
		}
	}
	record.Disks = append([]model.ErasedDisk{}, disks...)
	switch {
	case end.Outcome != model.EraseSucceeded || !isStock:
		record.Scope = model.ScopeUnknown
	case start.Listed:
		record.Scope = scopeOfDisks(start.Step.Name, disks)
	default:
		record.Scope = scopeOfStep(start.Step.Name, node, end.Devices)
	}
	record.Summary = summary(record, isCurrent)
	return record
}

func methodOf(step model.RequestedStep, managers map[string]string) string {
	method, isStock := methods[step.Name]
	if !isStock {
		return "Not known: the step is a custom hardware manager's."
	}
	custom := slices.DeleteFunc(slices.Sorted(maps.Keys(managers)), func(name string) bool {
		return name == "generic_hardware_manager"
	})
	if len(custom) > 0 {
		method += " The agent has further hardware managers, which may have used another method: " +
			redact.Line(strings.Join(custom, ", "), longestText) + "."
	}
	return method
}

// reconcile corrects the disks by the devices that the agent took on.
func reconcile(disks []model.ErasedDisk, devices []string) []model.ErasedDisk {
	for i, disk := range disks {
		switch {
		case !slices.Contains(devices, disk.Name):
			disks[i].Scope = model.ScopeNone
			if disk.Scope != model.ScopeNone {
				disks[i].Skipped = "the agent left it out"
			}
		case disk.Scope == model.ScopeNone || disk.Skipped == mayBeOnSkipList:
			disks[i].Scope, disks[i].Skipped = "", ""
		}
	}
	for _, name := range devices {
		if len(disks) < maxDisks && !slices.ContainsFunc(disks, func(disk model.ErasedDisk) bool { return disk.Name == name }) {
			disks = append(disks, model.ErasedDisk{Name: redact.Line(name, longestText)})
		}
	}
	// The agent names an array's members too, though it passes over them.
	hasArray := slices.ContainsFunc(devices, isArray)
	for i, disk := range disks {
		if hasArray && disk.Scope == "" && !isArray(disk.Name) {
			disks[i].Scope, disks[i].Skipped = model.ScopeUnknown, mayBeInArray
		}
	}
	return disks
}

// diskScope is what a step that succeeds does to a disk that it does not skip.
func diskScope(step, device string) model.EraseScope {
	switch {
	case step == eraseAll:
		return model.ScopeFull
	case step == eraseMetadata || step == eraseExpress && !isNVMe(device):
		return model.ScopeMetadata
	default:
		return model.ScopeUnknown
	}
}

func isNVMe(device string) bool { return strings.HasPrefix(device, "/dev/nvme") }

func scopeOfDisks(step string, disks []model.ErasedDisk) model.EraseScope {
	touched := slices.DeleteFunc(slices.Clone(disks), func(disk model.ErasedDisk) bool { return disk.Scope == model.ScopeNone })
	switch {
	case len(touched) == 0:
		return model.ScopeNone
	case step == eraseAll && !slices.ContainsFunc(disks, func(disk model.ErasedDisk) bool { return disk.Scope != model.ScopeFull }):
		return model.ScopeFull
	case step == eraseAll,
		step == eraseExpress && slices.ContainsFunc(touched, func(disk model.ErasedDisk) bool { return isNVMe(disk.Name) }):
		return model.ScopeMixed
	default:
		return model.ScopeMetadata
	}
}

// scopeOfStep is for a machine whose present disks are not known.
func scopeOfStep(step string, node *model.Node, devices []string) model.EraseScope {
	switch {
	case devices != nil && len(devices) == 0:
		return model.ScopeNone
	case step == eraseMetadata:
		return model.ScopeMetadata
	case step == eraseAll && model.IsEmpty(node.Properties[skipListKey]) && !slices.ContainsFunc(devices, isArray):
		return model.ScopeFull
	default:
		return model.ScopeMixed
	}
}

func summary(record model.Erasure, disksAreKnown bool) string {
	var taken, skipped, doubtful []model.ErasedDisk
	for _, disk := range record.Disks {
		switch {
		case disk.Skipped == "":
			taken = append(taken, disk)
		case disk.Scope == model.ScopeNone:
			skipped = append(skipped, disk)
		default:
			doubtful = append(doubtful, disk)
		}
	}
	on := "the disks that the agent found"
	if disksAreKnown && len(taken) > 0 {
		on = listOf(taken)
	}
	var text string
	switch {
	case record.Outcome == model.EraseFailed:
		return "The erase failed, so no disk counts as erased."
	case record.Outcome == model.EraseAborted:
		return "The erase was cut off, so no disk counts as erased."
	case record.Scope == model.ScopeUnknown:
		return "The custom step " + record.Step + " succeeded. What it erased is not known."
	case record.Scope == model.ScopeNone:
		text = "Nothing was erased: the agent found no disk that it may erase."
	case record.Scope == model.ScopeMetadata:
		text = "Only metadata was erased, on " + on + ". The data is still there, and can be recovered."
	case record.Scope == model.ScopeFull:
		text = "All data was erased on " + on + "."
	case strings.HasSuffix(record.Step, eraseExpress):
		text = "An express erase ran on " + on + ". NVMe disks may be wholly erased; on any other, only metadata " +
			"was erased, and the data can be recovered."
	case disksAreKnown && len(taken) > 0:
		text = "Some disks may still hold data. It was erased on " + on + "."
	default:
		text = "Some disks may still hold data. Which were erased is not known."
	}
	if disksAreKnown && len(skipped) > 0 {
		text += " Left alone: " + listOf(skipped) + "."
	}
	if disksAreKnown && len(doubtful) > 0 {
		text += " Perhaps left alone: " + listOf(doubtful) + "."
	}
	return text
}

// listOf counts disks, and names the first few by their serial numbers.
func listOf(disks []model.ErasedDisk) string {
	const named = 8
	var labels []string
	for _, disk := range disks[:min(len(disks), named)] {
		labels = append(labels, cmp.Or(disk.Serial, disk.Name, "unnamed"))
	}
	if len(disks) > named {
		labels = append(labels, "...")
	}
	noun := "disks"
	if len(disks) == 1 {
		noun = "disk"
	}
	return fmt.Sprintf("%d %s (%s)", len(disks), noun, strings.Join(labels, ", "))
}

// Erased is the history's event for a record.
func Erased(record model.Erasure) Entry {
	entry := Entry{Code: "erased", Text: record.Summary + " The erase record is " + record.UUID + "."}
	if record.Outcome != model.EraseSucceeded {
		entry.Code, entry.Severity = "erase_failed", model.Warning
	}
	return entry
}
