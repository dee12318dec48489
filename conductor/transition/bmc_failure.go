package transition

import (
	"context"
	"reflect"
	"strings"

	"unironic/db"
	"unironic/db/model"
	"unironic/drivers"
)

// NoteBMCFailure remembers whether a failed plan was kept from the BMC, so that the BMC's next answer can end that
// problem. Silence counts only if the plan talks to no agent, and has not read the power: a poll would prove no more.
func NoteBMCFailure(node *model.Node, plan *model.Plan, hasReadPower bool) {
	problem := plan.Failure.Reason.Problem
	silent := problem == model.ProblemNoAnswer && !hasReadPower && (plan.KeepsState() || plan.Operation == model.OpVerify)
	if node.Learned.BMCFailure = ""; silent || problem == model.ProblemCredentials {
		node.Learned.BMCFailure = model.BMCFailed
	}
}

// AwaitsBMC reports whether the node's last error came from its BMC, which has not answered since.
func AwaitsBMC(node *model.Node) bool {
	if node.Learned.BMCFailure == "" { // Earlier releases noted nothing.
		return node.Fault != model.PowerFailure && strings.Contains(node.LastError, drivers.ErrCredentials.Error())
	}
	return node.LastError != "" && node.Learned.BMCFailure != model.BMCAnswered
}

// NoteBMCAnswer is for a locked node whose power has just been read. As in Ironic, last_error stays. The caller saves
// the node.
func NoteBMCAnswer(ctx context.Context, tx *db.Tx, node *model.Node, actor model.Actor) error {
	if !AwaitsBMC(node) {
		return nil
	}
	node.Learned.BMCFailure = model.BMCAnswered
	return tx.Record(ctx, node, db.EventManagement, actor.Because("bmc_answers_again",
		"The BMC answers again, and takes the credentials. What had failed was not repeated."))
}

// noteBMCEdit is all that a node in enroll or in maintenance learns of a correction, since it is not polled.
func noteBMCEdit(before, node *model.Node) {
	if AwaitsBMC(node) && !reflect.DeepEqual(before.DriverInfo, node.DriverInfo) {
		node.Learned.BMCFailure = model.BMCEdited
	}
}
