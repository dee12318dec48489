package steps

import (
	"context"
	"fmt"

	"unironic/conductor/health"
	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
	"unironic/internal/redact"
)

const maxLogError = 600

// HasHardwareLog reports whether the node's protocol can read one.
func HasHardwareLog(node *model.Node) bool { return plan.Offers[drivers.LogReader](node, "power") }

// ReadHardwareLog serves the node's request for its log. The BMC's errors go into the effects, and not to the caller.
func (r *Run) ReadHardwareLog(ctx context.Context) error {
	if !HasHardwareLog(r.Node) {
		r.edit(func(node *model.Node) { node.Learned.LogRequest = model.LogRequest{} })
		return nil
	}
	facts, err := r.Store.Facts(ctx, model.FactHardwareLog)
	if err != nil {
		return err
	}
	boot, err := r.Store.Boot(ctx)
	if err != nil {
		return err
	}
	secrets := r.Node.Secrets()
	if boot != nil {
		secrets = append(secrets, boot.Secret, boot.Token)
	}
	timeout := health.ReadTimeout(r.Node.Learned.LogRequest)
	reading, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it took more than %s", timeout))
	defer cancel()
	read := r.hardwareLogs(reading, secrets)
	if read.Err != nil && reading.Err() != nil {
		read.Err = fmt.Errorf("%w: %w", drivers.ErrUnreachable, context.Cause(reading))
	}
	kept := model.DecodeHardwareLog(facts.Content)
	left, explaining := read.Keep(&kept, r.Node)
	kept.Error = redact.Line(kept.Error, maxLogError, secrets...)
	r.edit(func(node *model.Node) { node.Learned.LogRequest, node.Learned.Health.Entry = left, explaining })
	return r.noteFacts(model.FactHardwareLog, kept)
}

// noteLogBaseline learns which entries a new node's log has already. If that fails, the next read says that its entries
// may be old.
func (r *Run) noteLogBaseline(ctx context.Context) error {
	if !HasHardwareLog(r.Node) {
		return nil
	}
	reading, cancel := context.WithTimeout(ctx, health.BaselineTimeout)
	defer cancel()
	read := r.hardwareLogs(reading, r.Node.Secrets())
	if len(read.Logs) == 0 {
		return nil
	}
	level := r.Node.Learned.Health.Level
	if r.Effects.Health != nil {
		level = string(r.Effects.Health.Overall)
	}
	var kept model.HardwareLog
	explaining := read.Baseline(&kept, level)
	r.edit(func(node *model.Node) { node.Learned.Health.Entry = explaining })
	return r.noteFacts(model.FactHardwareLog, kept)
}

func (r *Run) hardwareLogs(ctx context.Context, secrets []string) health.Read {
	machine, offered, err := through[drivers.LogReader](r, "power")
	read := health.Read{At: r.Store.Now().UTC(), Err: err}
	if offered && err == nil {
		read.Logs, read.Err = machine.HardwareLogs(ctx)
	}
	for _, log := range read.Logs {
		for i, entry := range log.Entries {
			log.Entries[i].Message = redact.Quote(entry.Message, secrets...)
		}
	}
	return read
}
