package plan

import (
	"fmt"

	"unironic/db/model"
)

const maxPowerSeconds = 24 * 60 * 60

// Power returns the plan for a power target, and the state that it ends in. For an unknown target, ok is false.
func Power(node *model.Node, target model.Power, timeoutSeconds int) (plan *model.Plan, ends model.Power, ok bool) {
	names, ok := map[model.Power][]string{
		model.PowerOn:      {StepPowerOn},
		model.PowerOff:     {StepPowerOff, StepDropIdleAgent},
		model.SoftPowerOff: {StepShutDown, StepDropIdleAgent},
		model.Reboot:       {StepPowerOff, StepDropIdleAgent, StepPowerOn},
		model.SoftReboot:   {StepShutDown, StepDropIdleAgent, StepPowerOn},
	}[target]
	staysOn := node.DisablePowerOff || UsesAgentPower(node)
	if staysOn && target == model.Reboot {
		names = []string{StepDropIdleAgent, StepRestart}
	} else if staysOn && target == model.SoftReboot {
		names = []string{StepDropIdleAgent, StepSoftRestart}
	}
	plan = &model.Plan{
		Operation: model.OpPower, Purpose: fmt.Sprintf("the power action %q", target), Steps: Named(names...),
	}
	for i := range plan.Steps {
		plan.Steps[i].Seconds = min(timeoutSeconds, maxPowerSeconds)
	}
	if target == model.PowerOff || target == model.SoftPowerOff {
		return plan, model.PowerOff, ok
	}
	return plan, model.PowerOn, ok
}
