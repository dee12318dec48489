package db

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"unironic/db/model"
)

// ErrLeaseLost means that the node was deleted, taken over by a request, or passed to another
// conductor. The holder must stop and release it.
var ErrLeaseLost = errors.New("the lease on the node is lost")

// trouble is a cause of an outage that any client may be told. It follows "The database is unavailable: ".
type trouble string

func (t trouble) Error() string { return string(t) }

const (
	errSilent        trouble = "it does not answer"
	errPoolBusy      trouble = "all of this process's connections to it are busy"
	errLocked        trouble = "another session keeps a row or a table locked"
	errReadOnly      trouble = "it is read-only, as a standby is"
	errDiskFull      trouble = "its disk is full"
	errCrowded       trouble = "it has no connection to spare"
	errLogin         trouble = "it refuses the login"
	errDenied        trouble = "its user lacks a privilege"
	errDropped       trouble = "the server has no database of that name"
	errNoTables      trouble = "unironic's tables are missing, as in a database that came back empty"
	errUnderReview   trouble = "unironic is checking whether a failover or a restore has lost commits"
	errFormerPrimary trouble = "its server is a former primary"
	errColumns       trouble = "its schema is not that of this release"
)

// troubles are by SQLSTATE. A server's messages are in the site's language, so nothing is decided by them.
var troubles = map[string]trouble{
	pgerrcode.LockNotAvailable:                  errLocked,
	pgerrcode.ReadOnlySQLTransaction:            errReadOnly,
	pgerrcode.DiskFull:                          errDiskFull,
	pgerrcode.TooManyConnections:                errCrowded,
	pgerrcode.InvalidPassword:                   errLogin,
	pgerrcode.InvalidAuthorizationSpecification: errLogin,
	pgerrcode.InsufficientPrivilege:             errDenied,
	pgerrcode.InvalidCatalogName:                errDropped,
	pgerrcode.InvalidSchemaName:                 errNoTables,
	pgerrcode.UndefinedTable:                    errNoTables,
	pgerrcode.UndefinedColumn:                   errColumns,
	pgerrcode.FeatureNotSupported:               errColumns, // a prepared statement whose table has changed
}

func hasCode(err error, code string) bool {
	refused, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refused.Code == code
}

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
		return unavailable(err)
	}
	if troubles[err.Code] != "" {
		return unavailable(err)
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

// outage shows clients the refusal and the log its cause.
type outage struct {
	refusal, cause error
}

func (o outage) Error() string { return fmt.Sprintf("the database is unavailable: %v", o.cause) }

// Unwrap keeps a network's error to itself, which a step would take for a BMC's.
func (o outage) Unwrap() []error {
	shown := []error{o.refusal}
	if refused, ok := errors.AsType[*pgconn.PgError](o.cause); ok {
		shown = append(shown, refused)
	}
	if known := troubleOf(o.cause); known != "" {
		shown = append(shown, known)
	}
	return shown
}

func unavailable(cause error) error {
	if _, worded := errors.AsType[*model.Refusal](cause); worded {
		return cause
	}
	text := "The database is unavailable"
	if known := troubleOf(cause); known != "" {
		text += ": " + string(known)
	}
	return outage{model.Refuse(model.Unavailable, "%s. Try again in a moment.", text), cause}
}

func troubleOf(cause error) trouble {
	if known, ok := errors.AsType[trouble](cause); ok {
		return known
	}
	if refused, ok := errors.AsType[*pgconn.PgError](cause); ok {
		return troubles[refused.Code]
	}
	switch {
	case errors.Is(cause, pgconn.ErrReadOnlyConnection), errors.Is(cause, pgconn.ErrStandbyConnection):
		return errReadOnly
	case errors.Is(cause, context.DeadlineExceeded):
		return errSilent
	default:
		return ""
	}
}

// notFound is translate for a query that must return a row.
func notFound(err error, kind, ident string) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return model.Refuse(model.NotFound, "%s %s could not be found.", kind, ident)
	}
	return translate(err)
}
