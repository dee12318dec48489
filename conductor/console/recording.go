package console

import (
	"strings"

	"unironic/conductor/plan"
	"unironic/db/model"
)

// Records reports whether the boots of a node are recorded. The keeper may be nil.
func (k *Keeper) Records(node *model.Node) bool {
	if k == nil || plan.ProtocolOf(node, "power") == nil {
		return false
	}
	name := node.Interface("console")
	return k.RecordAll || name != "" && name != "no-console" && name != plan.FakeInterface
}

// AboutToBoot reports whether a plan is on its way to start the machine. That is some steps before the power-on, which
// gives the console time to open. A power action is over too soon to record anything.
func AboutToBoot(work *model.Plan) bool {
	if work.Operation == model.OpPower || work.Operation == model.OpCleanUpAbort || work.Failure != nil {
		return false
	}
	for _, step := range work.Steps[min(work.Next, len(work.Steps)):] {
		switch step.Name {
		case plan.StepTakeCleanSlot: // A whole fleet may be in that queue.
			return false
		case plan.StepBootAgent, plan.StepStartMachine, plan.StepPowerOn, plan.StepRestart, plan.StepSoftRestart:
			return true
		}
	}
	return false
}

// PointToRecording rewords a failure's advice, since the machine is about to be switched off.
func PointToRecording(advice string) string {
	return strings.ReplaceAll(advice, "the machine's console", "the recorded console (unironic explain)")
}
