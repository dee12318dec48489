package steps

import (
	"context"
	"maps"
	"strings"

	"unironic/conductor/audit"
	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/agent"
	"unironic/pxe"
	"unironic/pxe/cache"
)

// audit adds an entry, if there is one, to the history.
func (r *Run) audit(entry *audit.Entry) {
	if entry != nil {
		r.Effects.Audit = append(r.Effects.Audit, *entry)
	}
}

// noteEraseStart asks for the disks until the step's intent is stored, which stores them too. An agent that cannot
// list them erases all the same, and the record says so.
func (r *Run) noteEraseStart(ctx context.Context, client *agent.Client, requested model.RequestedStep) {
	if !audit.Erases(requested) || r.Plan.Progress.Intent != nil {
		return
	}
	start := &model.EraseStart{Step: model.RequestedStep{Interface: requested.Interface, Name: requested.Name}}
	if inventory, err := client.Hardware(ctx); err == nil {
		start.Serial, start.Disks = audit.Hardware(r.Node, inventory)
		start.Listed = true
	}
	start.At, r.Plan.Progress.Erase = r.Store.Now(), start
}

// auditImage names the disk image or the container that the plan has fixed.
func (r *Run) auditImage() {
	if image := r.Plan.Image; image != nil {
		file := audit.File{Kind: "disk image", URL: image.URL}
		if image.Checksum != "" {
			file.Digest = image.Algorithm + ":" + image.Checksum
		}
		r.audit(new(audit.Image(r.Node, file)))
		return
	}
	file := audit.File{Kind: "container image", URL: r.Plan.ContainerImage}
	if _, digest, pinned := strings.Cut(file.URL, "@sha256:"); pinned {
		file.Digest = "sha256:" + digest
	}
	r.audit(new(audit.Image(r.Node, file)))
}

// auditInstanceBoot names the files of a ramdisk deploy.
func (r *Run) auditInstanceBoot(record pxe.Record) {
	var files []audit.File
	add := func(kind string, pin *cache.Pin) {
		if pin != nil {
			files = append(files, audit.File{Kind: kind, URL: pin.URL, Digest: "sha256:" + pin.SHA256})
		}
	}
	add("kernel", record.Kernel)
	add("ramdisk", record.Ramdisk)
	add("ISO", record.ISO)
	if record.OriginISO != "" {
		files = append(files, audit.File{Kind: "ISO", URL: record.OriginISO})
	}
	if len(files) > 0 {
		r.audit(new(audit.Image(r.Node, files...)))
	}
}

// auditFirmware compares what the BMC shows with the stored list. For an update, it prefers what the BMC showed right
// before that.
func (r *Run) auditFirmware(stored []model.Firmware, components []drivers.FirmwareComponent, flashed string) {
	before, after := map[string]string{}, map[string]string{}
	for _, known := range stored {
		before[known.Component] = known.CurrentVersion
	}
	for _, component := range components {
		after[component.Component] = component.Version
	}
	if flashed != "" && r.Plan.Change.Before != "" {
		var several map[string]string
		if model.Decode([]byte(r.Plan.Change.Before), &several) != nil {
			several = map[string]string{flashed: r.Plan.Change.Before}
		}
		maps.Copy(before, several)
	}
	r.audit(audit.FirmwareChanged(before, after, flashed != ""))
}

// noteBIOS stores the BIOS settings, and tells the history how they have changed.
func (r *Run) noteBIOS(ctx context.Context, settings []drivers.BIOSSetting) error {
	stored, err := r.Store.Facts(ctx, model.FactBIOS)
	if err != nil {
		return err
	}
	var before []drivers.BIOSSetting
	_ = model.Decode(stored.Content, &before) // Without earlier values, only the new ones are named.
	var set drivers.BIOSValues
	if requested := r.step().Requested; requested != nil && requested.String() == plan.NameApplyBIOS {
		set, _ = plan.WantedBIOS(*requested) // The step has been checked.
	}
	r.audit(audit.BIOSChanged(before, settings, set))
	return r.noteFacts(model.FactBIOS, settings)
}
