package redfish

import (
	"cmp"
	"context"
	"encoding/xml"
	"fmt"
	"strconv"
	"strings"

	"unironic/drivers"
)

// idrac10Generation is the first generation of PowerEdge with an iDRAC 10, whose versions start again at 1.
const idrac10Generation = 17

// idracManager is a Dell manager, as far as the configuration import goes.
type idracManager struct {
	ID                     string `json:"Id"`
	Model, FirmwareVersion string
	Actions                struct{ Oem map[string]action }
}

// importTarget finds the import action by the end of its name, since the prefix differs between generations.
func (i *idracManager) importTarget() string {
	for name, action := range i.Actions.Oem {
		if strings.HasSuffix(name, ".ImportSystemConfiguration") {
			return action.Target
		}
	}
	return ""
}

// bootsByOverride reports whether this is an iDRAC 9 with firmware 6 or 7. Other iDRACs accept the standard override
// for a CD, but boot the physical drive instead of the virtual one.
func (i *idracManager) bootsByOverride() bool {
	digits, _, _ := strings.Cut(i.Model, "G") // such as "15G Monolithic"
	generation, _ := strconv.Atoi(digits)
	major, _, _ := strings.Cut(i.FirmwareVersion, ".")
	return generation < idrac10Generation && (major == "6" || major == "7")
}

// importingIDRAC returns the manager if this boot takes Dell's configuration import, and else nil.
func (w *bootWrite) importingIDRAC(ctx context.Context) (*idracManager, error) {
	maker, err := w.maker(ctx, w.view.system)
	if err != nil || w.want.Device != drivers.BootCD || !maker.is("dell") {
		return nil, err
	}
	managers, err := readParts[idracManager](ctx, w.operation, w.view.system.managers(), skipGaps)
	for _, manager := range managers {
		if idrac := &manager.fields; idrac.importTarget() != "" && !idrac.bootsByOverride() {
			idrac.ID = cmp.Or(idrac.ID, manager.link.id())
			return idrac, nil
		}
	}
	return nil, err
}

// configurationProfile is Dell's Server Configuration Profile. An iDRAC fails the job if it is indented.
type configurationProfile struct {
	XMLName   xml.Name `xml:"SystemConfiguration"`
	Component struct {
		FQDD       string             `xml:"FQDD,attr"`
		Attributes []profileAttribute `xml:"Attribute"`
	}
}

type profileAttribute struct {
	Name  string `xml:"Name,attr"`
	Value string `xml:",chardata"`
}

// importBootDevice makes the virtual CD the first boot device, or for BootNone restores the usual order.
func (op *operation) importBootDevice(
	ctx context.Context, idrac *idracManager, want drivers.BootOverride,
) (drivers.BootOverride, error) {
	once, device := "Enabled", "Normal"
	if want.Persistent {
		once = "Disabled"
	}
	if want.Device == drivers.BootCD {
		device = "VCD-DVD"
	}
	var profile configurationProfile
	profile.Component.FQDD = idrac.ID
	profile.Component.Attributes = []profileAttribute{
		{"ServerBoot.1#BootOnce", once}, {"ServerBoot.1#FirstBootDevice", device},
	}
	buffer, err := xml.Marshal(profile)
	if err != nil {
		return drivers.BootOverride{}, fmt.Errorf("encode the configuration profile: %w", err)
	}
	body := map[string]any{"ImportBuffer": string(buffer), "ShareParameters": map[string]any{"Target": []string{"ALL"}}}
	got, err := op.post(ctx, idrac.importTarget(), body)
	// Newer firmware wants Target as a list, which older firmware knew only as a string.
	if rejected(err) && refused(err).mentions("Target", "ShareParameters") {
		body["ShareParameters"] = map[string]any{"Target": "ALL"}
		got, err = op.post(ctx, idrac.importTarget(), body)
	}
	if notFound(err) { // An iDRAC may answer so for some seconds, though it lists the action.
		err = refused(err).as(drivers.ErrBusy)
	}
	if err != nil {
		return drivers.BootOverride{}, fmt.Errorf("import the iDRAC's first boot device: %w", err)
	}
	return drivers.BootOverride{Device: want.Device, Persistent: want.Persistent, Task: receipt(got, false).Task}, nil
}
