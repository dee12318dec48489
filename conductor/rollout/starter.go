package rollout

import (
	"unironic/db/model"
	"unironic/internal/access"
)

// setStarter gives a new rollout the rights of a caller who may run the runbook. Without a system role for that, they
// are only those in the runbook's project: all of that project's readers see the rollout, so it must hold no node of
// the caller's other projects.
func setStarter(rollout *model.Rollout, runbook *model.Runbook, caller model.Caller) error {
	holders := access.HoldersOf(runbook.Owner, nil)
	for _, rule := range []*access.Rule{access.ControlRollout, access.WriteRunbook} {
		if !caller.Rights.May(rule, holders) {
			return caller.Forbid(rule)
		}
	}
	rollout.Starter, rollout.Roles = caller.Actor, caller.Rights.System.Names()
	if !caller.Rights.MayEverywhere(access.ControlRollout) {
		rollout.Owner, rollout.Roles = runbook.Owner, caller.Rights.In(holders.Owner).Names()
	}
	return nil
}

// starterOf returns the caller in whose name a rollout reads and acts. Every event of its work names the rollout.
func starterOf(rollout *model.Rollout) model.Caller {
	var roles access.Roles
	for _, name := range rollout.Roles {
		roles |= access.ParseRole(name)
	}
	starter := model.Caller{
		Actor: rollout.Starter, Rights: access.Rights{System: roles}, Rules: []*access.Rule{access.Provision},
	}
	if rollout.Owner != nil {
		starter.Rights = access.Rights{}.With(*rollout.Owner, roles)
	}
	starter.Client += " (rollout " + rollout.UUID + ")"
	return starter
}
