package db

import (
	"context"
	"errors"
	"io"
	"net"
	"regexp"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"unironic/db/connection"
	"unironic/db/model"
)

// ErrLeaseLost means that the node was deleted, taken over by a request, or passed to another
// conductor. The holder must stop and release it.
var ErrLeaseLost = errors.New("the lease on the node is lost")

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
		return connection.Unavailable(err)
	}
	return err
}

func translateServerError(err *pgconn.PgError) error {
	switch err.Code {
	case pgerrcode.UniqueViolation:
		table := strings.ReplaceAll(err.TableName, "_", " ")
		return model.Refuse(model.Conflict, "One of the %s already has %s.", table, violatedKey(err))
	case pgerrcode.ForeignKeyViolation:
		return model.Refuse(model.Invalid, "%s could not be found.", violatedKey(err))
	}
	switch err.Code[:min(2, len(err.Code))] {
	case "22", "54": // bad data; a value too large
		return model.Refuse(model.Invalid, "A value cannot be stored: %s.", err.Message)
	case "08", "25", "26", "40", "53", "55", "57", "58", "XX":
		// The connection, a standby, a pooler, a deadlock, resources, a lock, a shutdown, the disk, corruption.
		return connection.Unavailable(err)
	}
	if connection.TroubleOf(err) != "" {
		return connection.Unavailable(err)
	}
	return err
}

// quotedKey is the same in every language that PostgreSQL speaks.
var quotedKey = regexp.MustCompile(`(?s)\(([a-z_, ]+)\) ?= ?\((.*)\)`)

// violatedKey names a constraint's columns, and their values if the server gave them.
func violatedKey(err *pgconn.PgError) string {
	if key := quotedKey.FindStringSubmatch(err.Detail); key != nil {
		return key[1] + " " + key[2]
	}
	columns := strings.TrimPrefix(err.ConstraintName, err.TableName+"_")
	return "that " + columns[:max(strings.LastIndex(columns, "_"), 0)]
}

// notFound is translate for a query that must return a row.
func notFound(err error, kind, ident string) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return model.Refuse(model.NotFound, "%s %s could not be found.", kind, ident)
	}
	return translate(err)
}
