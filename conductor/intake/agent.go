package intake

import (
	"context"
	"crypto/subtle"
	"errors"
	"net/url"
	"strings"

	"unironic/conductor/steps"
	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/model"
)

// LookupRequest is how an agent says which machine it is on. The UUID wins over the addresses.
type LookupRequest struct {
	NodeUUID string
	// Addresses are MACs in their stored form.
	Addresses []string
	// WantsToken is false for agents from before API 1.62.
	WantsToken bool
	Caller     model.Actor
}

// LookupResult is an agent's node and the config object of the answer, which holds the token.
type LookupResult struct {
	Node   *model.Node
	Config model.Object
}

// Lookup tells an expected agent which node it is on. Only the first lookup of a boot
// reveals the token, and none does if the token is in the ISO.
func (in *Intake) Lookup(ctx context.Context, request LookupRequest) (LookupResult, error) {
	node, err := in.nodeOfAgent(ctx, request)
	if err != nil {
		return LookupResult{}, err
	}
	policy, err := in.store.ConductorPolicy(ctx, node.ConductorGroup)
	if err != nil {
		return LookupResult{}, err
	}
	if request.WantsToken {
		if err := in.admitAgent(ctx, in.settings.Under(policy), node, request.Caller); err != nil {
			return LookupResult{}, err
		}
	}
	var token, secret string
	err = in.store.InTx(ctx, func(tx *db.Tx) error {
		boot, err := transition.AgentBoot(ctx, tx, node)
		if err != nil {
			return err
		}
		secret = boot.Secret
		if boot.Token != "" {
			token = model.Masked
		} else if request.WantsToken {
			token = steps.NewToken()
			return tx.SetToken(ctx, node.ID, token)
		}
		return nil
	})
	switch {
	case errors.Is(err, db.ErrNoBoot) && request.NodeUUID == "":
		return LookupResult{}, in.refuseUnexpected(ctx, model.AgentLookup, request.Addresses, node)
	case errors.Is(err, db.ErrNoBoot):
		return LookupResult{}, notFound("No node is waiting for this agent.")
	case err != nil:
		return LookupResult{}, err
	}
	// The token is handed out only once, so the answer must go out even if the milestone cannot be stored.
	_ = in.store.ReachMilestone(ctx, secret, model.MilestoneLookup)
	return LookupResult{Node: node, Config: in.settings.Under(policy).AgentConfig(node, token)}, nil
}

// LookupWithoutBoot is the answer for an agent that gets no token.
func (in *Intake) LookupWithoutBoot(node *model.Node) LookupResult {
	return LookupResult{Node: node, Config: in.settings.AgentConfig(node, "")}
}

func (in *Intake) nodeOfAgent(ctx context.Context, request LookupRequest) (*model.Node, error) {
	if request.NodeUUID != "" {
		return in.store.NodeByUUID(ctx, request.NodeUUID)
	}
	nodes, err := in.nodesOfAgent(ctx, request.Addresses)
	if err != nil {
		return nil, err
	}
	if len(nodes) != 1 {
		return nil, in.refuseUnmatched(ctx, model.AgentLookup, request.Addresses, nodes)
	}
	return in.store.NodeByID(ctx, nodes[0].ID) // All its fields, since any may name a secret that the answer must hide.
}

// Heartbeat is an agent's sign of life.
type Heartbeat struct {
	CallbackURL string
	Version     string
	Token       string
	// VerifyCA is the agent's own certificate, in PEM.
	VerifyCA string
}

// Heartbeat notes where an agent listens and wakes its node's plan. It is never refused as
// busy, and never lost to a step that is running.
func (in *Intake) Heartbeat(ctx context.Context, nodeUUID string, beat Heartbeat) error {
	node, err := in.store.BareNodeByUUID(ctx, nodeUUID)
	if err != nil {
		return err
	}
	if err = in.acceptHeartbeat(ctx, node, beat); model.Refused(err, model.Invalid) {
		return in.turnAway(ctx, model.AgentHeartbeat, err, node)
	} else if err != nil {
		return err
	}
	// In a transaction of its own: a conductor locks the lease before the boot, and the reverse could deadlock.
	return in.store.InTx(ctx, func(tx *db.Tx) error { return tx.Wake(ctx, node.ID) })
}

func (in *Intake) acceptHeartbeat(ctx context.Context, node *model.Node, beat Heartbeat) error {
	if callback, err := url.Parse(beat.CallbackURL); err != nil || callback.Hostname() == "" || callback.User != nil ||
		(callback.Scheme != "http" && callback.Scheme != "https") {
		return invalid("callback_url must be an http or https URL.")
	}
	badToken := invalid("The agent token is missing, or is not that of the node's current boot.")
	err := in.store.InTx(ctx, func(tx *db.Tx) error {
		boot, err := transition.AgentBoot(ctx, tx, node)
		switch {
		case err != nil:
			return err
		case boot.Token == "" || subtle.ConstantTimeCompare([]byte(boot.Token), []byte(beat.Token)) != 1:
			return badToken
		case boot.Agent.URL == "":
			boot.Agent.URL, boot.AgentCA = beat.CallbackURL, beat.VerifyCA
		case boot.Agent.URL != beat.CallbackURL:
			return invalid("callback_url differs from that of this boot's first heartbeat.")
		case beat.VerifyCA != "" && strings.TrimSpace(beat.VerifyCA) != strings.TrimSpace(boot.AgentCA):
			return invalid("agent_verify_ca differs from that of this boot's first heartbeat.")
		}
		boot.Agent.Version = beat.Version
		return tx.SaveHeartbeat(ctx, boot)
	})
	if errors.Is(err, db.ErrNoBoot) {
		return badToken
	}
	return err
}
