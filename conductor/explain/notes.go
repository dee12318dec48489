package explain

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"unironic/db/model"
)

// notes are the facts that bear on what can be done, and that nothing else shows.
func notes(d *model.NodeDetails) []string {
	var notes []string
	note := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	node := d.Node
	obstacle := obstacleOf(&d.Status)
	if obstacle.Problem != "" {
		note("%s", obstacle.Text)
	}
	for _, refused := range d.Status.RefusedFiles {
		note("Since %s, %s", refused.At.UTC().Format(time.DateTime+" MST"), withoutSecrets(refused.String(), d.Boot))
	}
	if d.Boot != nil && !json.Valid(d.Boot.Record) {
		note("The stored boot record cannot be decoded, so no file of this boot can be served.")
	}
	if !d.Status.Served {
		note("No conductor of the group %q is alive, so nothing runs and the power is not polled.", node.ConductorGroup)
	} else if d.HolderGone {
		note("Conductor %s has stopped in the middle of this work. Another takes over once its lease has expired.", d.Holder)
	}
	if node.LastError != "" && d.Status.BMCFailure == model.BMCAnswered && d.Status.PollFailures == 0 {
		note("The BMC has answered since the last error, and has taken the credentials.")
	}
	if node.Busy && obstacle.Problem == "" {
		note("Until this work ends or waits, most changes are refused with 409. Maintenance can always be set.")
	}
	if d.Plan != nil && d.Plan.Interrupt != nil {
		note("The request %q of %s takes effect after the current step, which must not be cut off.",
			d.Plan.Interrupt.Verb, d.Plan.Interrupt.AskedBy)
	}
	if d.Plan != nil && d.Plan.Suspended != nil {
		note("After this, %s goes on.", d.Plan.Suspended.Purpose)
	}
	if lookedUpOnly(d.Boot) {
		note("An agent has looked the node up, and no heartbeat has been accepted yet. If that lasts, " +
			"it may lack this boot's token, as one left from an earlier boot does.")
	}
	if failures := d.Status.PollFailures; failures > 0 && node.Fault != model.PowerFailure {
		note("Polls of the power state are failing: %d in a row.", failures)
	}
	for _, duplicate := range d.Duplicates {
		note("Node %s (%s) is the same machine, and is %s.",
			WordFor(model.NodeName{UUID: duplicate.UUID, Name: duplicate.Name}), duplicate.UUID, duplicate.State)
	}
	if d.HiddenDuplicates > 0 {
		note("A node that is not your project's is the same machine. A system reader can see which.")
	}
	if node.InstanceUUID != nil {
		note("It is associated with instance %s. Another instance_uuid is refused with 409 until that one is removed.",
			*node.InstanceUUID)
	}
	if node.Protected {
		note("It is protected, so it cannot be undeployed, rebuilt or deleted.%s", given(node.ProtectedReason))
	}
	if node.Retired {
		note("It is retired, so it cannot be made available.%s", given(node.RetiredReason))
	}
	if earlier := d.Predecessor; earlier != nil {
		note("An earlier node with its name or UUID (%s) was deleted in state %s by %s, at %s. "+
			"This one has nothing of it.",
			earlier.NodeUUID, earlier.State, earlier.Reason.Actor, earlier.CreatedAt.UTC().Format(time.DateTime+" MST"))
	}
	return notes
}

func given(reason *string) string {
	if reason == nil || strings.TrimSpace(*reason) == "" {
		return ""
	}
	return " The reason given: " + *reason
}
