package redfish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	schema "github.com/stmcginnis/gofish/redfish"

	"unironic/drivers"
)

// ejectTime is the longest that an eject is assumed to be under way.
const ejectTime = 2 * time.Minute

// pendingEject is an eject whose effect has not been seen yet.
type pendingEject struct {
	// before is what the slot showed when the request was made.
	before string
	at     time.Time
}

func (op *operation) expectEject(s *slot) {
	if op.pending == nil {
		op.pending = map[link]pendingEject{}
	}
	op.pending[s.link.path] = pendingEject{before: s.Image, at: time.Now()}
}

func (op *operation) ejecting(s *slot) bool {
	change, found := op.pending[s.link.path]
	return found && time.Since(change.at) < ejectTime
}

// noteEjected forgets an eject once the slot is seen empty, or refilled by another conductor.
func (op *operation) noteEjected(s *slot) {
	if op.ejecting(s) && (!s.filled() || (s.Image != "" && s.Image != op.pending[s.link.path].before)) {
		delete(op.pending, s.link.path)
	}
}

// InsertMedia attaches an image. A slot that already shows the URL is emptied and filled again, because an earlier
// eject may still be under way there.
func (m *Machine) InsertMedia(ctx context.Context, kind drivers.MediaKind, image string) (drivers.Insertion, error) {
	return run(ctx, m, fmt.Sprintf("insert virtual media (%s)", kind), func(op *operation) (drivers.Insertion, error) {
		if image == "" {
			return drivers.Insertion{}, errors.New("the image's URL is empty")
		}
		op.hide(image)
		slots, err := op.rankedSlots(ctx, kind)
		if err != nil {
			return drivers.Insertion{}, err
		}
		if err := op.clearStale(ctx, slots, image); err != nil {
			return drivers.Insertion{}, err
		}
		return op.fillFirst(ctx, slots, kind, image)
	})
}

// HasMedia reports whether a slot of that kind shows the image.
func (m *Machine) HasMedia(ctx context.Context, kind drivers.MediaKind, image string) (bool, error) {
	return run(ctx, m, fmt.Sprintf("look for the virtual media (%s)", kind), func(op *operation) (bool, error) {
		op.hide(image)
		slots, err := op.usableSlots(ctx, kind)
		shows := func(s *slot) bool { return s.filled() && s.mayShow(image) && !op.ejecting(s) }
		return slices.ContainsFunc(slots, shows), err
	})
}

func (op *operation) usableSlots(ctx context.Context, kind drivers.MediaKind) ([]*slot, error) {
	slots, err := op.slots(ctx, kind)
	if slots = slices.DeleteFunc(slots, (*slot).forUploads); err == nil && len(slots) == 0 {
		err = fmt.Errorf("%w: the BMC has no virtual drive of the kind %s; it may need a licence or a setting",
			drivers.ErrUnsupported, kind)
	}
	return slots, err
}

// rankedSlots lists the usable slots in the order to try them.
func (op *operation) rankedSlots(ctx context.Context, kind drivers.MediaKind) ([]*slot, error) {
	slots, err := op.usableSlots(ctx, kind)
	slices.SortStableFunc(slots, func(a, b *slot) int { return cmp.Compare(a.rank(kind), b.rank(kind)) })
	return slots, err
}

// requireCDSlot fails if the BMC has no virtual CD drive. To save requests, it trusts a drive that it has seen before,
// and reads slots with "cd" in their names first.
func (op *operation) requireCDSlot(ctx context.Context, system *computerSystem) error {
	if len(op.links.slots) == 0 {
		if err := op.findSlots(ctx, system); err != nil {
			return err
		}
	}
	for i := range op.links.slots {
		known := &op.links.slots[i]
		if len(known.kinds) == 0 && strings.Contains(strings.ToLower(known.path.id()), "cd") {
			_, _ = op.readSlot(ctx, known) // A failure shows again below.
		}
		if slices.Contains(known.kinds, drivers.MediaCD) {
			return nil
		}
	}
	_, err := op.usableSlots(ctx, drivers.MediaCD)
	return err
}

// rank orders the slots to try, lowest first. A slot without an insert action comes last, since on Cisco it may be for
// the console only. Media other than a CD avoid the CD drives.
func (s *slot) rank(kind drivers.MediaKind) int {
	rank := 0
	if s.Actions.Insert.Target == "" {
		rank += 4
	}
	if kind != drivers.MediaCD && slices.Contains(s.link.kinds, drivers.MediaCD) {
		rank += 2
	}
	if s.link.preferred != (kind == drivers.MediaCD) {
		rank++
	}
	return rank
}

// mayShow reports whether the slot may hold the image. Some BMCs hide the URL, respell its host or show only the file's
// name.
func (s *slot) mayShow(image string) bool {
	parsed, err := url.Parse(image)
	return s.Image == "" || s.Image == image ||
		(err == nil && parsed.Path != "" &&
			(strings.HasSuffix(s.Image, parsed.Path) || s.Image == path.Base(parsed.Path)))
}

// clearStale empties the slots that show the image, and fails while any eject is under way.
func (op *operation) clearStale(ctx context.Context, slots []*slot, image string) error {
	changed := false
	for _, s := range slots {
		if changed { // This may be another name for the slot just emptied.
			if err := op.refresh(ctx, s); err != nil {
				return err
			}
		}
		if s.filled() && s.Image == image && !op.ejecting(s) {
			if err := op.eject(ctx, s); err != nil {
				return err
			}
			if err := op.refresh(ctx, s); err != nil {
				return err
			}
			changed = true
		}
		if op.ejecting(s) {
			return fmt.Errorf("%w: slot %s is still being ejected", drivers.ErrBusy, s.ID)
		}
	}
	return nil
}

func (op *operation) refresh(ctx context.Context, s *slot) error {
	now, err := op.readSlot(ctx, s.link)
	if err == nil {
		*s = *now
	}
	return err
}

// fillFirst moves on to the next free slot after a refusal.
func (op *operation) fillFirst(
	ctx context.Context, slots []*slot, kind drivers.MediaKind, image string,
) (drivers.Insertion, error) {
	var occupied, refusals []string
	var last *refusal
	for _, s := range slots {
		if s.filled() {
			occupied = append(occupied, s.ID)
			if s.link.preferred && kind == drivers.MediaCD {
				break
			}
			continue
		}
		insertion, err := op.fill(ctx, s, image)
		if !rejected(err) {
			return insertion, err
		}
		if r := refused(err); last == nil || r.lowerBody != last.lowerBody || r.status != last.status {
			last = r
			refusals = append(refusals, fmt.Sprintf("slot %s: %s", s.ID, r.text))
		}
	}
	if len(occupied) > 0 {
		refusals = slices.Insert(refusals, 0, "another image is still in slot "+strings.Join(occupied, ", "))
		return drivers.Insertion{}, fmt.Errorf("%w: %s", drivers.ErrBusy, strings.Join(refusals, "; "))
	}
	return drivers.Insertion{}, &refusal{status: last.status, text: strings.Join(refusals, "; ")}
}

// fill inserts the image into one slot and reads it back.
func (op *operation) fill(ctx context.Context, s *slot, image string) (drivers.Insertion, error) {
	// Supermicro X11 and X12 refuse Inserted and WriteProtected in the action.
	body := map[string]any{"Image": image}
	if s.Actions.Insert.Target == "" {
		body["Inserted"], body["WriteProtected"] = true, true
	}
	got, err := op.change(ctx, s, s.Actions.Insert, body)
	for problem := refused(err); problem != nil && !errors.Is(problem, drivers.ErrCredentials) &&
		addDemanded(body, problem, image); {
		got, err = op.change(ctx, s, s.Actions.Insert, body)
		problem = refused(err)
	}
	if err != nil {
		return drivers.Insertion{}, err
	}
	// The BMC has accepted the insert, so no later failure is returned as an error.
	read := op.refresh(ctx, s) == nil
	if read && s.Image == image && s.notedOnly() && body["Inserted"] == nil && got.status != http.StatusAccepted {
		body["Inserted"] = true
		_, err = op.change(ctx, s, s.Actions.Insert, body)
		read = err == nil && op.refresh(ctx, s) == nil
	}
	return drivers.Insertion{Shown: read && s.filled() && s.mayShow(image), Task: receipt(got, false).Task}, nil
}

// notedOnly reports whether the BMC stored the URL without inserting it, as those do that need Inserted to be sent. A
// BMC that is still mounting the image shows a connection.
func (s *slot) notedOnly() bool {
	return !s.filled() && (s.ConnectedVia == "" || s.ConnectedVia == schema.NotConnectedConnectedVia)
}

// change uses the action, or a PATCH where there is none (Lenovo).
func (op *operation) change(ctx context.Context, s *slot, with action, body map[string]any) (*answer, error) {
	if with.Target != "" {
		return op.post(ctx, with.Target, body)
	}
	return op.patch(ctx, s.source, body)
}

// addDemanded adds the fields that a refusal names and body lacks, and reports whether there were any.
func addDemanded(body map[string]any, problem *refusal, image string) bool {
	before := len(body)
	add := func(field string, value any) {
		if body[field] == nil {
			body[field] = value
		}
	}
	if problem.mentions("TransferProtocolType") {
		scheme, _, _ := strings.Cut(strings.ToUpper(image), "://")
		if scheme == "SMB" {
			scheme = string(schema.CIFSTransferProtocolType)
		}
		add("TransferProtocolType", scheme)
	}
	if problem.mentions("TransferMethod") {
		add("TransferMethod", schema.StreamTransferMethod)
	}
	if problem.mentions("UserName", "Password") {
		user, password := "none", "none"
		if parsed, err := url.Parse(image); err == nil && parsed.User != nil {
			user = parsed.User.Username()
			password, _ = parsed.User.Password()
		}
		add("UserName", user)
		add("Password", password)
	}
	if problem.mentions("ParameterMissing", "PropertyMissing") {
		for _, field := range []string{"Inserted", "WriteProtected"} {
			if problem.mentions(field) {
				add(field, true)
			}
		}
	}
	return len(body) > before
}

// EjectMedia empties every filled slot that takes that kind, whatever it holds.
func (m *Machine) EjectMedia(ctx context.Context, kind drivers.MediaKind) error {
	return act(ctx, m, fmt.Sprintf("eject virtual media (%s)", kind), func(op *operation) error {
		slots, err := op.slots(ctx, kind)
		if err != nil {
			return err
		}
		var first error
		ejectedFrom := map[string]link{}
		for _, s := range slots {
			if !s.filled() {
				continue
			}
			err := op.eject(ctx, s)
			if err != nil && refused(err) == nil {
				return err
			}
			// iDRAC9 shows one drive under both the system and the manager, and ejects it once.
			if from, again := ejectedFrom[s.Image]; err == nil {
				ejectedFrom[s.Image] = s.link.collection
			} else if !again || from == s.link.collection {
				first = cmp.Or(first, err)
			}
		}
		return first
	})
}

func (op *operation) eject(ctx context.Context, s *slot) error {
	// HPE refuses an action without a body.
	body := map[string]any{}
	if s.Actions.Eject.Target == "" {
		body["Image"], body["Inserted"] = nil, false
	}
	again := op.ejecting(s)
	_, err := op.change(ctx, s, s.Actions.Eject, body)
	if err == nil {
		op.expectEject(s)
		return nil
	}
	if refused(err) == nil {
		delete(op.pending, s.link.path)
		return err
	}
	// Ejecting an empty slot is an error to some BMCs, and so is ejecting one that is emptying.
	if (again && rejected(err)) || (op.refresh(ctx, s) == nil && !s.filled()) {
		return nil
	}
	return err
}
