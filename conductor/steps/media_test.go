package steps

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
)

const clientsImage = "http://images.example/tools.iso"

func attachCD(r *rig) *model.Plan {
	work, err := plan.AttachMedia("cdrom", clientsImage)
	require.NoError(r.t, err)
	return work
}

func inserted(kind drivers.MediaKind) func(*rig) {
	return func(r *rig) { r.bmc.media[kind] = "http://images.example/old.iso" }
}

func TestInsertMedia(t *testing.T) {
	t.Parallel()
	const once, twice = "insert cdrom", "insert cdrom, insert cdrom"
	late := func(base fault) fault {
		base.delay = 10 * time.Second
		return base
	}
	runCases(t, attachCD, map[string]stepCase{
		"it replaces what is in the drive": {
			given: all(inserted("cdrom"), inserted("disk")), writes: "eject cdrom, " + once,
			then: func(t *testing.T, r *rig) { assert.Equal(t, clientsImage, r.bmc.media["cdrom"]) },
		},
		"a slow task is followed": {
			given: with(habits{writesByTask: true, taskTakes: 9 * time.Minute}), writes: once, takes: 9 * time.Minute,
		},
		"a task that never ends is a warning": {
			given:  with(habits{writesByTask: true, taskTakes: 9 * time.Hour}),
			writes: once, warns: "media_not_shown", takes: 35 * time.Minute,
		},
		"after its task the image gets time to show": {
			given:  with(habits{writesByTask: true, stagesChanges: true, taskShows: drivers.TaskDone}),
			writes: once, warns: "media_not_shown", takes: time.Minute,
		},
		"a lost answer is not repeated":       {given: next("insert", late(answerLost)), writes: once},
		"a lost request is":                   {given: next("insert", unreachable), writes: twice},
		"a crash before the answer is stored": {given: next("insert", late(crashAfter)), writes: once},
		"a crash before the request has left": {given: next("insert", crashBefore), writes: twice},
		"a lease lost after the intent leaves the request to the next holder": {
			given: loseLeaseAfterIntent, writes: once, takes: 15 * time.Second,
		},
	})
}

func TestEjectMedia(t *testing.T) {
	t.Parallel()
	both := all(inserted("cdrom"), inserted("disk"))
	runCases(t, only(model.OpClean, plan.StepEjectMedia), map[string]stepCase{
		"empty drives need nothing":     {},
		"a client's USB stick stays in": {given: both, writes: "eject cdrom"},
		"unless the client asks for all": {
			given: both, plan: func(*rig) *model.Plan { return plan.DetachMedia(nil) },
			writes: "eject cdrom, eject disk",
		},
		"a slow BMC is asked once": {
			given: all(both, next("eject", fault{delay: time.Minute})), writes: "eject cdrom", takes: time.Minute,
		},
		"so is one whose answer is lost": {
			given: all(both, next("eject", fault{err: errSilent, delay: 10 * time.Second})), writes: "eject cdrom",
		},
		"media that stays in times out": {
			given: all(both, next("eject", ignored)), writes: "eject cdrom", takes: 3 * time.Minute,
			fails: "Close any remote console", problem: model.ProblemTimeout,
		},
	})
}
