package intake

import (
	"context"

	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/model"
	"unironic/internal/redact"
)

func invalid(format string, args ...any) error { return model.Refuse(model.Invalid, format, args...) }

func conflict(format string, args ...any) error { return model.Refuse(model.Conflict, format, args...) }

func notFound(format string, args ...any) error { return model.Refuse(model.NotFound, format, args...) }

// badReference turns NotFound into Invalid, for an item that a request refers to and is not itself about.
func badReference(err error) error {
	if model.Refused(err, model.NotFound) {
		return invalid("%v", err)
	}
	return err
}

// refuseUnsupported is Ironic's answer for an interface that cannot do what was asked.
func refuseUnsupported(node *model.Node, kind, what string) error {
	return model.Refuse(model.Unsupported, "The %s interface %s of driver %s does not support %s.",
		kind, node.Interface(kind), node.Driver, what)
}

// refuseBusy says what a busy node is busy with.
func refuseBusy(ctx context.Context, tx *db.Tx, caller model.Caller, node *model.Node, kind model.RefusalKind) error {
	if !node.SeenBy(caller.Rights).Internals() {
		return model.Refuse(kind, "Node %s is locked. Retry after the current operation is completed.", node.Label())
	}
	if obstacle, err := stuckOn(ctx, tx, node); err != nil {
		return err
	} else if obstacle.Problem != "" {
		return conflict("Node %s is locked by work that is stuck. %s %s", node.Label(),
			redact.Text(obstacle.Text, node.Secrets()...), abortGivesUp)
	}
	work, err := tx.Plan(ctx, node.ID)
	if err != nil {
		return err
	}
	doing := "state " + string(node.State)
	if work != nil {
		doing = work.Purpose + " that " + work.AskedBy.String() + " asked for"
		if step := work.Current(); step != nil {
			doing += ", at step " + step.Name
		}
		if work.Progress.WaitingFor != "" {
			doing += ", waiting for " + redact.Text(work.Progress.WaitingFor, node.Secrets()...)
		}
	}
	return model.Refuse(kind, "Node %s is locked by %s. Retry after the current operation is completed.", node.Label(),
		doing)
}

func refuseProtected(node *model.Node) error {
	return model.Refuse(model.Forbidden, "Node %s is protected and cannot be undeployed, rebuilt or deleted. %s",
		node.Label(), transition.QuoteReason(node.ProtectedReason))
}
