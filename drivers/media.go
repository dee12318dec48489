package drivers

import "context"

// MediaKind is a type of virtual drive, in Ironic's words.
type MediaKind string

// MediaDisk is a USB stick.
const (
	MediaCD     MediaKind = "cdrom"
	MediaDisk   MediaKind = "disk"
	MediaFloppy MediaKind = "floppy"
)

// Slot is one virtual drive.
type Slot struct {
	ID    string
	Kinds []MediaKind
	// MediaTypes are the BMC's own names for Kinds.
	MediaTypes []string
	Inserted   bool
	Image      string
}

// Insertion is an image that a BMC has accepted.
type Insertion struct {
	// Shown means that a slot has it already. If not, the BMC may have named the Task that mounts it.
	Shown bool
	Task  string
}

// VirtualMedia attaches images to a machine. Errors never repeat an image's URL, which is a secret.
type VirtualMedia interface {
	Slots(ctx context.Context) ([]Slot, error)
	// SlotsOf lists the slots that take a kind, or all for "".
	SlotsOf(ctx context.Context, kind MediaKind) ([]Slot, error)
	// InsertMedia has a free slot of that kind take the image. It fails with ErrBusy while an eject is
	// still under way, and with ErrUnsupported if there is no such slot. It is not safe to repeat: after
	// ErrUnreachable, or an insertion that does not show yet, ask HasMedia.
	InsertMedia(ctx context.Context, kind MediaKind, url string) (Insertion, error)
	HasMedia(ctx context.Context, kind MediaKind, url string) (bool, error)
	// EjectMedia asks every filled slot of that kind to empty; the BMC may finish later.
	EjectMedia(ctx context.Context, kind MediaKind) error
}
