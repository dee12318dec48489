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
	read := health.Read{At: r.Store.Now().UTC()}
	if read.Logs, read.Err = r.hardwareLogs(reading); read.Err != nil && reading.Err() != nil {
		read.Err = fmt.Errorf("%w: %w", drivers.ErrUnreachable, context.Cause(reading))
	}
	for _, log := range read.Logs {
		for i, entry := range log.Entries {
			log.Entries[i].Message = redact.Quote(entry.Message, secrets...)
		}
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
	logs, _ := r.hardwareLogs(reading)
	if len(logs) == 0 {
		return nil
	}
	var kept model.HardwareLog
	health.Baseline(&kept, logs, r.Store.Now().UTC())
	return r.noteFacts(model.FactHardwareLog, kept)
}

func (r *Run) hardwareLogs(ctx context.Context) ([]drivers.Log, error) {
	machine, offered, err := through[drivers.LogReader](r, "power")
	if !offered || err != nil {
		return nil, err
	}
	return machine.HardwareLogs(ctx)
}
