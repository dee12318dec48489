package drivers

import "context"

// POSTState is how far a machine's firmware has got since the last reset.
type POSTState string

// POSTUnknown is all that many BMCs ever show.
const (
	POSTUnknown POSTState = ""
	POSTRunning POSTState = "running"
	POSTOver    POSTState = "over"
)

// The stages after POST in which a machine may wait for ever.
const (
	StageAfterPOST = "the stage after POST"
	StageSetup     = "the firmware's setup utility"
)

// BootProgress is one look at a boot.
type BootProgress struct {
	State POSTState
	// Mark is the BMC's own word for the state, and when it was reached if the BMC says. For a while
	// after a reset a BMC may still show the last boot's state, which has the same Mark as before.
	Mark string
	// Stage completes "the machine is in …", such as "memory initialisation". It is empty if the BMC shows none.
	Stage string
}

// BootWatcher follows a machine through POST.
type BootWatcher interface {
	BootProgress(ctx context.Context) (BootProgress, error)
}
