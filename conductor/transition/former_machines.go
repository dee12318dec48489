package transition

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"unironic/conductor/lifecycle"
	"unironic/db"
	"unironic/db/model"
)

// maxFormerMachines covers a typo, and a second one in its correction.
const maxFormerMachines = 3

// formerMachine is what was known of a machine that the node no longer points at. It is shown nowhere. Only the BMC
// can tell that a new address leads to the same machine, and then this comes back.
type formerMachine struct {
	Identities []string                           `json:"identities"`
	Learned    model.Learned                      `json:"learned"`
	RAIDConfig model.Object                       `json:"raid_config"`
	Facts      map[model.FactKind]json.RawMessage `json:"facts"`
	LeftAt     time.Time                          `json:"left_at"`
	// State and InUseSince are dropped once the node has reached another machine.
	State      model.State `json:"state,omitempty"`
	InUseSince *time.Time  `json:"in_use_since,omitempty"`
}

// forgetMachine takes all that came from its old machine off a locked node. What belongs to the instance stays.
func forgetMachine(ctx context.Context, tx *db.Tx, node *model.Node) error {
	facts, err := tx.TakeFacts(ctx, node.ID, model.MachineFacts...)
	if err != nil {
		return err
	}
	was := node.Learned
	if was.Identified || was.Vendor != "" || len(facts) > 0 {
		formers, err := takeFormerMachines(ctx, tx, node)
		if err != nil {
			return err
		}
		formers = slices.Insert(formers, 0, formerMachine{
			Identities: node.MachineIdentities, Learned: was, RAIDConfig: node.RAIDConfig, Facts: facts,
			LeftAt: tx.Now(), State: node.State, InUseSince: node.InUseSince,
		})
		if err := keepFormerMachines(ctx, tx, node, formers); err != nil {
			return err
		}
	}
	if node.Properties["vendor"] == was.Vendor {
		delete(node.Properties, "vendor")
	}
	node.Power, node.Health, node.BootMode, node.SecureBoot, node.RAIDConfig = model.PowerUnknown, "", "", nil, nil
	node.MachineIdentities, node.InUseSince, node.Learned = nil, nil, model.Learned{}
	if lifecycle.MayHoldMachine(node.State) {
		node.InUseSince = new(tx.Now())
		node.Learned = model.Learned{
			BootDevice: was.BootDevice, RootUUID: was.RootUUID, SecureBootIsOurs: was.SecureBootIsOurs,
			InstanceDown: was.InstanceDown, Override: was.Override, Newcomer: true,
		}
	}
	node.Learned.TerminalPort = was.TerminalPort
	node.Learned.Image = was.Image                         // It is about instance_info, which stays.
	node.Learned.OffBeforeRollback = was.OffBeforeRollback // A doubt about the record, which a new address does not lift.
	return nil
}

// recallFormerMachine is for a node whose BMC has answered for the first time at its present address.
func recallFormerMachine(ctx context.Context, tx *db.Tx, node *model.Node, duplicates []*model.Node) error {
	formers, err := takeFormerMachines(ctx, tx, node)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(formers, func(former formerMachine) bool { return former.is(node) }); i >= 0 {
		if err := formers[i].restore(ctx, tx, node, duplicates); err != nil {
			return err
		}
		formers = slices.Delete(formers, i, i+1)
	}
	for i := range formers {
		formers[i].State, formers[i].InUseSince = model.NoState, nil
	}
	return keepFormerMachines(ctx, tx, node, formers)
}

func (f formerMachine) is(node *model.Node) bool {
	former := &model.Node{MachineIdentities: f.Identities, Learned: f.Learned}
	if node.SameAddress(former) {
		return former.SystemUUID() == "" || former.SystemUUID() == node.SystemUUID()
	}
	return node.SameUUID(former) && model.OneMachine([]*model.Node{node, former}, nil)
}

func (f formerMachine) restore(ctx context.Context, tx *db.Tx, node *model.Node, duplicates []*model.Node) error {
	if len(node.RAIDConfig) == 0 {
		node.RAIDConfig = f.RAIDConfig
	}
	if f.State != model.NoState {
		learned := &node.Learned
		learned.BootDevice = cmp.Or(learned.BootDevice, f.Learned.BootDevice)
		learned.PendingBootMode, learned.PendingSecureBoot = f.Learned.PendingBootMode, f.Learned.PendingSecureBoot
		learned.PendingBIOSReset, learned.PowerBeforeOutage = f.Learned.PendingBIOSReset, f.Learned.PowerBeforeOutage
	}
	takenMeanwhile := slices.ContainsFunc(duplicates, func(other *model.Node) bool {
		return holdsMachine(other) && heldSince(other).After(f.LeftAt)
	})
	if f.InUseSince != nil && holdsMachine(node) && !takenMeanwhile {
		node.InUseSince, node.Learned.Newcomer = f.InUseSince, f.Learned.Newcomer
	}
	for kind, content := range f.Facts {
		newer, err := tx.HasFacts(ctx, node.ID, kind)
		if err == nil && !newer {
			err = tx.SetFacts(ctx, node.ID, kind, content)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func takeFormerMachines(ctx context.Context, tx *db.Tx, node *model.Node) (formers []formerMachine, err error) {
	taken, err := tx.TakeFacts(ctx, node.ID, model.FactFormerMachines)
	if err != nil || len(taken) == 0 {
		return nil, err
	}
	if err := model.Decode(taken[model.FactFormerMachines], &formers); err != nil {
		return nil, fmt.Errorf("read what was known of the node's former machines: %w", err)
	}
	return formers, nil
}

func keepFormerMachines(ctx context.Context, tx *db.Tx, node *model.Node, formers []formerMachine) error {
	if len(formers) == 0 {
		return nil
	}
	encoded, err := json.Marshal(formers[:min(len(formers), maxFormerMachines)])
	if err != nil {
		return fmt.Errorf("encode what was known of the node's former machines: %w", err)
	}
	return tx.SetFacts(ctx, node.ID, model.FactFormerMachines, encoded)
}
