package db

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"unironic/db/model"
	"unironic/internal/redact"
)

// notAudit is the condition for a row of node_history that has none of model.AuditTypes.
var notAudit = `event_type NOT IN ('` + strings.Join(model.AuditTypes, "', '") + `')`

// Audit adds to the history something that was done. The row is sent with the transaction's next one, or at its end.
func (tx *Tx) Audit(node *model.Node, reason model.Reason) {
	tx.queueEvent(node, newEvent(model.EventAudit, "", storableReason(reason, tx.secretsOf(node))))
}

// AuditAsIronic is Audit for an event of one of Ironic's types. As there, its text does not name the actor, and its
// duration is the node's time in its state.
func (tx *Tx) AuditAsIronic(node *model.Node, eventType string, reason model.Reason) {
	reason = storableReason(reason, tx.secretsOf(node))
	tx.queueEvent(node, model.Event{
		Type: eventType, Summary: reason.Text, Reason: reason, Seconds: new(secondsInState(node, tx.now)),
	})
}

// bmcKeys are the endings of the keys of driver_info that say which machine a node is, and how to log in to its BMC.
var bmcKeys = []struct {
	ending, code string
	showsValue   bool
}{
	{"_address", "bmc_address_changed", true},
	{"ipmi_port", "bmc_address_changed", true},
	{"_system_id", "bmc_address_changed", true},
	{"_username", "bmc_username_changed", false}, // A password may have been typed there.
	{"_password", "bmc_password_changed", false},
	{"_kg_key", "bmc_password_changed", false},
}

// auditBMCEdits is called by SaveNode, so that no way of editing a node can avoid it.
func (tx *Tx) auditBMCEdits(before, after *model.Node, actor model.Actor) {
	if reflect.DeepEqual(before.DriverInfo, after.DriverInfo) {
		return
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before.DriverInfo)), maps.Keys(after.DriverInfo))
	slices.Sort(keys)
	keys = slices.Compact(keys)
	for _, kind := range bmcKeys {
		var changes []string
		for _, key := range keys {
			old, present := before.DriverInfo[key], after.DriverInfo[key]
			if strings.HasSuffix(key, kind.ending) && givenText(old) != givenText(present) {
				changes = append(changes, describeEdit(key, givenText(old), givenText(present), kind.showsValue))
			}
		}
		if len(changes) > 0 {
			tx.Audit(after, actor.Because(kind.code, "In driver_info, "+strings.Join(changes, ", and ")+"."))
		}
	}
}

func givenText(value any) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

func describeEdit(key, old, present string, showsValue bool) string {
	const longestValue = 300
	show := func(value string) string { return storableText(cmp.Or(redact.Address(value), `""`), longestValue) }
	var verb, values string
	switch {
	case old == "":
		verb, values = "set", " to "+show(present)
	case present == "":
		verb, values = "removed", " (it was "+show(old)+")"
	default:
		verb, values = "changed", " from "+show(old)+" to "+show(present)
	}
	if !showsValue {
		values = ""
	}
	return model.Brief(key) + " was " + verb + values
}
