package redfish

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	schema "github.com/stmcginnis/gofish/redfish"

	"unironic/drivers"
)

const (
	maxSlots    = 64
	maxManagers = 8
)

// Cisco's slots say DVD where others say CD.
var mediaKinds = map[schema.VirtualMediaType]drivers.MediaKind{
	schema.CDMediaType:       drivers.MediaCD,
	schema.DVDMediaType:      drivers.MediaCD,
	schema.USBStickMediaType: drivers.MediaDisk,
	schema.FloppyMediaType:   drivers.MediaFloppy,
}

// slotLink is what is remembered of a slot.
type slotLink struct {
	path link
	// collection tells the system's slots from a manager's, which may be the same drives.
	collection link
	// kinds is empty until the slot has been read.
	kinds []drivers.MediaKind
	// preferred marks the only slot from which an iDRAC10 boots.
	preferred bool
}

type slot struct {
	ID           string `json:"Id"`
	MediaTypes   []schema.VirtualMediaType
	Image        string
	Inserted     flag
	ConnectedVia schema.ConnectedVia
	Actions      struct {
		Insert action `json:"#VirtualMedia.InsertMedia"`
		Eject  action `json:"#VirtualMedia.EjectMedia"`
	}

	link   *slotLink
	source *answer
}

// filled ignores ImageName, which Supermicro keeps after an eject.
func (s *slot) filled() bool {
	if s.Inserted.known {
		return s.Inserted.on && (s.ConnectedVia != schema.NotConnectedConnectedVia || s.Image != "")
	}
	if s.ConnectedVia != "" {
		return s.ConnectedVia != schema.NotConnectedConnectedVia
	}
	return s.Image != ""
}

// Slots lists the system's virtual drives, then those of its managers.
func (m *Machine) Slots(ctx context.Context) ([]drivers.Slot, error) { return m.SlotsOf(ctx, "") }

// SlotsOf is Slots for the drives that take one kind of media.
func (m *Machine) SlotsOf(ctx context.Context, kind drivers.MediaKind) ([]drivers.Slot, error) {
	return run(ctx, m, "list the virtual media", func(op *operation) ([]drivers.Slot, error) {
		slots, err := op.slots(ctx, kind)
		if err != nil {
			return nil, err
		}
		listed := make([]drivers.Slot, len(slots))
		for i, s := range slots {
			listed[i] = drivers.Slot{ID: s.ID, Kinds: slices.Clone(s.link.kinds), Inserted: s.filled()}
			for _, name := range s.MediaTypes {
				listed[i].MediaTypes = append(listed[i].MediaTypes, string(name))
			}
			if s.filled() {
				listed[i].Image = s.Image
			}
		}
		return listed, nil
	})
}

// slots reads the slots that take a kind of media, or all of them.
func (op *operation) slots(ctx context.Context, kind drivers.MediaKind) ([]*slot, error) {
	if err := op.enterSystem(ctx); err != nil {
		return nil, err
	}
	remembered := len(op.links.slots) > 0
	if !remembered {
		system, err := op.system(ctx)
		if err == nil {
			err = op.findSlots(ctx, system)
		}
		if err != nil {
			return nil, err
		}
	}
	var slots []*slot
	for i := range op.links.slots {
		known := &op.links.slots[i]
		if kind != "" && len(known.kinds) > 0 && !slices.Contains(known.kinds, kind) {
			continue
		}
		s, err := op.readSlot(ctx, known)
		switch {
		case absent(err) && remembered:
			op.links.slots = nil
			return op.slots(ctx, kind)
		case absent(err):
		case err != nil:
			return nil, err
		case kind == "" || slices.Contains(known.kinds, kind):
			slots = append(slots, s)
		}
	}
	if len(slots) == 0 && remembered { // A licence or a setting may have added some.
		op.links.slots = nil
		return op.slots(ctx, kind)
	}
	return slots, nil
}

func (op *operation) readSlot(ctx context.Context, from *slotLink) (*slot, error) {
	s := &slot{link: from}
	var err error
	if s.source, err = op.get(ctx, from.path, s); err != nil {
		return nil, err
	}
	s.ID = cmp.Or(cleanName(s.ID), path.Base(string(from.path)))
	op.hide(s.Image)
	op.noteEjected(s)
	from.kinds = nil
	for _, name := range s.MediaTypes {
		if kind, known := mediaKinds[name]; known && !slices.Contains(from.kinds, kind) {
			from.kinds = append(from.kinds, kind)
		}
	}
	return s, nil
}

// findSlots looks under the system (iDRAC10) and under its own managers (iLO 5).
func (op *operation) findSlots(ctx context.Context, system *computerSystem) error {
	maker, err := op.maker(ctx, system)
	if err != nil {
		return err
	}
	collections := []link{system.VirtualMedia}
	managers := system.managers()
	for _, from := range managers[:min(len(managers), maxManagers)] {
		var m manager
		if _, err := op.get(ctx, from, &m); err != nil && !absent(err) {
			return err
		}
		same := func(l link) bool { return normalPath(string(l)) == normalPath(string(m.VirtualMedia)) }
		if !slices.ContainsFunc(collections, same) {
			collections = append(collections, m.VirtualMedia)
		}
	}

	var found []slotLink
	var refusedBy error
	ofSystem := map[string]bool{}
	for i, from := range collections {
		if from == "" {
			continue
		}
		members, err := op.members(ctx, from)
		if err != nil && !absent(err) {
			return err
		}
		if r := refused(err); r != nil && r.mentions("licen") {
			refusedBy = r.as(drivers.ErrUnsupported)
		}
		for _, member := range members {
			// Lenovo lists the same slots in both places.
			id := path.Base(normalPath(string(member)))
			if ofSystem[id] {
				continue
			}
			ofSystem[id] = i == 0
			found = append(found, slotLink{path: member, collection: from, preferred: id == "1" && maker.is("dell")})
		}
	}
	if len(found) > maxSlots {
		return fmt.Errorf("%w: the BMC lists %d virtual media slots, and the limit is %d",
			drivers.ErrUnsupported, len(found), maxSlots)
	}
	if op.links.slots = found; len(found) == 0 {
		return refusedBy
	}
	return nil
}

// forUploads marks Lenovo's slots for images stored on the BMC.
func (s *slot) forUploads() bool {
	return strings.HasPrefix(s.ID, "RDOC")
}
