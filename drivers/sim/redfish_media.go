package sim

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"path"
	"strings"
	"time"
)

const (
	insertAction = "VirtualMedia.InsertMedia"
	ejectAction  = "VirtualMedia.EjectMedia"
)

type slotKind int

const (
	opticalSlot slotKind = iota
	usbSlot
	decoySlot // looks like an optical slot, but takes no URL
)

type slot struct {
	id   string
	kind slotKind

	image        string
	mounting     *string // the image of an insert that was accepted and is not done
	ejectedImage string
	ejectedAt    time.Time
}

func (m *Machine) newSlots() []*slot {
	optical, usb := &slot{id: "CD", kind: opticalSlot}, &slot{id: "RemovableDisk", kind: usbSlot}
	switch {
	case m.has(MediaByPatch):
		optical.id, usb.id = "EXT1", "EXT2"
		return []*slot{{id: "RDOC1", kind: decoySlot}, optical, usb}
	case m.has(OnlySlotOne):
		optical.id = "1"
		return []*slot{{id: "2", kind: decoySlot}, optical, usb}
	case m.has(ConsoleSlot400, ConsoleSlot405, ConsoleSlotNoAction):
		return []*slot{{id: "Slot_0", kind: decoySlot}, optical, usb}
	}
	return []*slot{usb, optical} // as on Dell's, the first slot is not the CD
}

func (m *Machine) mounted(kind slotKind) string {
	for _, s := range m.slots {
		if s.kind == kind {
			return s.image
		}
	}
	return ""
}

// systemMediaPath is where the system's link leads: by default, as on Supermicro's, under the manager.
func (m *Machine) systemMediaPath() string {
	switch {
	case m.has(MediaUnderManager):
		return ""
	case m.has(MediaUnderSystem, MediaUnderBoth):
		return systemPath + "/VirtualMedia"
	}
	return m.managerMediaPath()
}

func (m *Machine) managerMediaPath() string {
	if m.has(MediaUnderSystem) {
		return ""
	}
	return managerPath + "/VirtualMedia"
}

func (m *Machine) isMediaCollection(at string) bool {
	return at != "" && (at == m.systemMediaPath() || at == m.managerMediaPath())
}

func (m *Machine) slotAt(at string) *slot {
	for _, s := range m.slots {
		if parent, found := strings.CutSuffix(at, "/"+s.id); found && m.isMediaCollection(parent) {
			return s
		}
	}
	return nil
}

func (m *Machine) hasActions(s *slot) bool {
	return !m.has(MediaByPatch) && (s.kind != decoySlot || !m.has(ConsoleSlotNoAction))
}

func (m *Machine) stillEjecting(s *slot) bool {
	return m.has(LateEjectShown, LateEjectHidden) && time.Since(s.ejectedAt) < m.rack.config.Lag
}

func (m *Machine) mediaResource(at string) object {
	if m.isMediaCollection(at) {
		var ids []string
		for _, s := range m.slots {
			ids = append(ids, s.id)
		}
		return collection("VirtualMedia", at, ids...)
	}
	s := m.slotAt(at)
	if s == nil {
		return nil
	}
	resource := object{
		"@odata.type": "#VirtualMedia.v1_5_1.VirtualMedia", "Id": s.id, "Name": "Virtual Media",
		"MediaTypes": []string{"CD", "DVD"}, "WriteProtected": true,
		"Inserted": false, "ConnectedVia": "NotConnected", "Image": nil, "ImageName": nil,
	}
	if s.kind == usbSlot {
		resource["MediaTypes"] = []string{"USBStick"}
	} else if m.has(DVDOnly) {
		resource["MediaTypes"] = []string{"DVD"}
	}
	shown := s.image
	if m.has(LateEjectShown) && m.stillEjecting(s) {
		shown = s.ejectedImage
	}
	if shown != "" {
		resource["Inserted"], resource["ConnectedVia"] = true, "URI"
		resource["Image"], resource["ImageName"] = shown, path.Base(shown)
	}
	if m.hasActions(s) {
		resource["Actions"] = object{
			"#" + insertAction: object{"target": at + "/Actions/" + insertAction},
			"#" + ejectAction:  object{"target": at + "/Actions/" + ejectAction},
		}
	}
	return resource
}

func (m *Machine) postMediaAction(r redfishRequest, s *slot, action string) reply {
	if action == insertAction {
		m.counts.InsertRequests++
	}
	switch {
	case !m.hasActions(s) || action != insertAction && action != ejectAction:
		return notFound(r.path)
	case s.kind == decoySlot && m.has(ConsoleSlot405):
		return notAllowed()
	case action == ejectAction:
		return m.eject(s)
	}
	known := []string{"Image", "TransferProtocolType", "TransferMethod", "UserName", "Password"}
	if !m.has(InsertImageOnly) {
		known = append(known, "Inserted", "WriteProtected")
	}
	if name := unknownKey(r.body, known...); name != "" {
		return propertyUnknown(name)
	}
	lacks := func(name string) bool { return field[string](r.body, name) == "" }
	switch {
	case lacks("Image"):
		return parameterMissing(insertAction, "Image")
	case m.has(InsertNeedsProtocol) && lacks("TransferProtocolType"):
		return parameterMissing(insertAction, "TransferProtocolType")
	case m.has(InsertNeedsMethod) && lacks("TransferMethod"):
		return badRequest("GeneralError",
			"'TransferMethod' property which is mandatory to complete the action is missing in the request body.")
	case m.has(InsertNeedsCredentials) && lacks("UserName"):
		return propertyMissing("UserName")
	case m.has(InsertNeedsCredentials) && lacks("Password"):
		return propertyMissing("Password")
	}
	return m.insert(s, field[string](r.body, "Image"))
}

func (m *Machine) patchSlot(r redfishRequest, s *slot) reply {
	image := field[string](r.body, "Image")
	if image != "" {
		m.counts.InsertRequests++
	}
	if name := unknownKey(r.body, "Image", "Inserted", "WriteProtected", "TransferProtocolType", "UserName",
		"Password"); name != "" {
		return propertyUnknown(name)
	}
	if _, given := r.body["Image"]; !given {
		return propertyMissing("Image")
	}
	switch {
	case image == "":
		return m.eject(s)
	case !field[bool](r.body, "Inserted"):
		return propertyMissing("Inserted")
	}
	return m.insert(s, image)
}

func (m *Machine) eject(s *slot) reply {
	s.mounting = nil
	if s.image != "" {
		s.image, s.ejectedImage, s.ejectedAt = "", s.image, time.Now()
		m.revision++
	}
	return noContent
}

func (m *Machine) insert(s *slot, image string) reply {
	switch {
	case s.kind == decoySlot:
		return badRequest("ActionNotSupported", "The slot %s does not support remote images.", s.id)
	case m.has(MediaRefusesQuery) && strings.ContainsAny(image, "?="),
		m.has(MediaNeedsISOSuffix) && s.kind == opticalSlot && !strings.HasSuffix(image, ".iso"):
		return wrongFormat("Image")
	}
	if !m.faults.MediaNeverRead {
		// The image's server may be slow, and the rest of the machine goes on meanwhile.
		m.mu.Unlock()
		err := m.probeMedia(m.rack.ctx, image)
		m.mu.Lock()
		if err != nil {
			return badRequest("CouldNotEstablishConnection", "The service failed to mount the remote image: %s.",
				err.Error())
		}
	}
	switch {
	case m.stillEjecting(s):
		return redfishError(http.StatusInternalServerError, "IDRAC.2.8.VRM0012",
			"The Virtual Media image server is already connected.")
	case s.image != "" || s.mounting != nil:
		return badRequest("ResourceInUse", "The slot %s already holds an image.", s.id)
	case m.has(InsertByTask, InsertLateWithoutTask):
		return m.insertLate(s, image)
	}
	s.image = image
	m.revision++
	return noContent
}

func (m *Machine) insertLate(s *slot, image string) reply {
	s.mounting = &image
	mount := func(*task) error {
		if s.mounting != &image {
			return errors.New("the image was ejected before it was mounted")
		}
		s.image, s.mounting = image, nil
		m.revision++
		return nil
	}
	if m.has(InsertLateWithoutTask) {
		m.after(m.rack.config.Lag, func() { _ = mount(nil) }) // there is no task to carry the error
		return reply{status: http.StatusAccepted}
	}
	t := m.newTask("Insert media", mount)
	t.duration = m.rack.config.Lag
	t.cleanUp = func() {
		if s.mounting == &image {
			s.mounting = nil
		}
	}
	return m.startTask(t, applyAtOnce)
}

func (m *Machine) probeMedia(ctx context.Context, image string) error {
	web := m.newDownloader(factoryTLS())
	defer web.close()
	return remoteImage{web: web, url: image, needsRange: m.has(MediaNeedsRange)}.probe(ctx)
}

// factoryTLS checks no certificates, like BMCs and firmware as they are delivered.
func factoryTLS() *tls.Config {
	return &tls.Config{InsecureSkipVerify: true}
}
