package db

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"unironic/db/model"
)

// ErrLeaseLost means that the node was deleted, taken over by a request, or passed to another
// conductor. The holder must stop and release it.
var ErrLeaseLost = errors.New("the lease on the node is lost")

var keyDetail = regexp.MustCompile(`(?s)^Key \((.+?)\)=\((.*)\) (?:already exists|is not present)`)

// translate turns what a client can cause or wait out into a model.Refusal. It is safe to apply twice.
func translate(err error) error {
	if _, refusal := errors.AsType[*model.Refusal](err); err == nil || refusal || errors.Is(err, context.Canceled) {
		return err
	}
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && !connecting {
		return translateServerError(pgErr)
	}
	_, network := errors.AsType[net.Error](err)
	if connecting || network || pgconn.SafeToRetry(err) || errors.Is(err, io.EOF) ||
		errors.Is(err, io.ErrUnexpectedEOF) {
		return unavailable(err)
	}
	return err
}

func translateServerError(err *pgconn.PgError) error {
	key := keyDetail.FindStringSubmatch(err.Detail)
	switch class := err.Code[:2]; {
	case err.Code == "23505" && key != nil:
		thing := strings.ReplaceAll(err.TableName, "_", " ")
		return model.Refuse(model.Conflict, "One of the %s already has %s %s.", thing, key[1], key[2])
	case err.Code == "23503" && key != nil:
		return model.Refuse(model.Invalid, "%s %s could not be found.", key[1], key[2])
	case class == "22" || class == "54": // bad data; a value too large
		return model.Refuse(model.Invalid, "A value cannot be stored: %s.", err.Message)
	case class == "08" || class == "25" || class == "40" || class == "53" || class == "57":
		// The connection, a standby, a deadlock, resources, a shutdown.
		return unavailable(err)
	default:
		return err
	}
}

// outage shows clients the refusal and the log its cause.
type outage struct {
	refusal, cause error
}

func (o outage) Error() string { return fmt.Sprintf("the database is unavailable: %v", o.cause) }
func (o outage) Unwrap() error { return o.refusal }

func unavailable(cause error) error {
	return outage{model.Refuse(model.Unavailable, "The database is unavailable. Try again in a moment."), cause}
}

// notFound is translate for a query that must return a row.
func notFound(err error, kind, ident string) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return model.Refuse(model.NotFound, "%s %s could not be found.", kind, ident)
	}
	return translate(err)
}
