package model

import (
	"unironic/internal/redact"
)

// Secrets returns the values that no message about the node may repeat.
func (n *Node) Secrets() []string {
	return redact.Find(n.DriverInfo, n.InstanceInfo, n.Properties, n.Extra, n.NetworkData)
}

// Secrets returns those that a plan holds beside its node's. The plan may be nil.
func (p *Plan) Secrets() []string {
	if p == nil {
		return nil
	}
	var values []any
	for _, requested := range p.RequestedSteps {
		values = append(values, requested.Args)
	}
	if step := p.Current(); step != nil {
		if values = append(values, step.URL); step.Requested != nil {
			values = append(values, step.Requested.Args)
		}
	}
	if p.Image != nil {
		values = append(values, p.Image.URL)
	}
	return append(redact.Find(values...), p.RescuePassword)
}

// Redact hides the secrets in an event. An earlier release may have stored some.
func (e *Event) Redact(known ...string) {
	e.Summary = redact.Text(e.Summary, known...)
	e.Reason.Redact(known...)
}

// Redact hides the secrets in a reason, which may be nil.
func (r *Reason) Redact(known ...string) {
	if r != nil {
		r.Text, r.Actor.Client = redact.Text(r.Text, known...), redact.Text(r.Actor.Client, known...)
	}
}
