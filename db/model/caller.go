package model

import (
	"errors"

	"unironic/internal/access"
)

// Caller is who sent a request, with what they may do. Only its Actor is ever stored.
type Caller struct {
	Actor
	Rights access.Rights
	// Rules are those that the request must meet. They are judged again once its node or item is locked, since that may
	// have changed hands meanwhile.
	Rules []*access.Rule
}

// Unlimited returns a caller that no rule limits, for what the service does on its own account.
func (a Actor) Unlimited() Caller { return Caller{Actor: a, Rights: access.Unlimited} }

// Forbid is the refusal of a caller who does not meet a rule.
func (c Caller) Forbid(rule *access.Rule) error {
	if c.Rights.ReadOnly && rule == access.UseConsole {
		return Refuse(Forbidden, "Consoles and agents' logs may hold secrets, and user %s may only read what holds none.",
			c.User)
	}
	return Refuse(Forbidden, "User %s may not %s. That takes %s.", c.User, rule.Action, rule.Needs())
}

// Admit refuses a caller who may not see a node, or does not meet the Rules on it.
func (c Caller) Admit(node *Node) error {
	if !c.Rights.May(access.ReadNode, node.Holders()) {
		return Refuse(NotFound, "The node could not be found: it has just changed hands.")
	}
	return c.Meets(access.OnNode, node.Holders())
}

// Meets refuses a caller who does not meet the Rules that have a subject.
func (c Caller) Meets(subject access.Subject, holders access.Holders) error {
	for _, rule := range c.Rules {
		if rule.Subject == subject && !c.Rights.May(rule, holders) {
			return c.Forbid(rule)
		}
	}
	return nil
}

// WithoutOtherNodes returns a refusal about a node as the caller may read it.
func (c Caller) WithoutOtherNodes(err error, ownUUID string) error {
	if refusal, ok := errors.AsType[*Refusal](err); ok && !c.Rights.MayEverywhere(access.ReadInternals) {
		if text := WithoutOtherNodes(refusal.Text, ownUUID); text != refusal.Text {
			return &Refusal{refusal.Kind, text}
		}
	}
	return err
}
