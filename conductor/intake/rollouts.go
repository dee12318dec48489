package intake

import (
	"context"

	"unironic/conductor/plan"
	"unironic/db"
	"unironic/db/model"
)

// ProvisionIn is Provision inside a rollout's transaction, which has locked the node. The request may have a runbook,
// and no other argument. After an error the transaction must not be committed.
func (in *Intake) ProvisionIn(
	ctx context.Context, tx *db.Tx, node *model.Node, request ProvisionRequest, caller model.Caller,
) error {
	if err := caller.Admit(node); err != nil {
		return err
	}
	ports, err := db.Ports.List(ctx, tx, db.Page{}, db.Equal("node_id", node.ID))
	if err != nil {
		return err
	}
	return caller.WithoutOtherNodes(in.provision(ctx, tx, node, request, preparedRequest{ports: ports}, caller), node.UUID)
}

// SettingsUnder returns the settings by which requests are planned for conductors with the policy, which may be nil.
func (in *Intake) SettingsUnder(policy *model.ConductorPolicy) plan.Settings {
	return in.settings.Under(policy)
}
