package connection

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"

	"unironic/db/model"
)

// Trouble is a cause of an outage that any client may be told. It follows "The database is unavailable: ".
type Trouble string

func (t Trouble) Error() string { return string(t) }

// The troubles that are told apart.
const (
	ErrSilent        Trouble = "it does not answer"
	errPoolBusy      Trouble = "all of this process's connections to it are busy"
	ErrLocked        Trouble = "another session keeps a row or a table locked"
	ErrReadOnly      Trouble = "it is read-only, as a standby is"
	ErrDiskFull      Trouble = "its disk is full"
	ErrCrowded       Trouble = "it has no connection to spare"
	errLogin         Trouble = "it refuses the login"
	ErrDenied        Trouble = "its user lacks a privilege"
	errDropped       Trouble = "the server has no database of that name"
	ErrNoTables      Trouble = "unironic's tables are missing, as in a database that came back empty"
	ErrUnderReview   Trouble = "unironic is checking whether a failover or a restore has lost commits"
	ErrFormerPrimary Trouble = "its server is a former primary"
	errColumns       Trouble = "its schema is not that of this release"
)

// troubles are by SQLSTATE. A server's messages are in the site's language, so nothing is decided by them.
var troubles = map[string]Trouble{
	pgerrcode.LockNotAvailable:                  ErrLocked,
	pgerrcode.ReadOnlySQLTransaction:            ErrReadOnly,
	pgerrcode.DiskFull:                          ErrDiskFull,
	pgerrcode.TooManyConnections:                ErrCrowded,
	pgerrcode.InvalidPassword:                   errLogin,
	pgerrcode.InvalidAuthorizationSpecification: errLogin,
	pgerrcode.InsufficientPrivilege:             ErrDenied,
	pgerrcode.InvalidCatalogName:                errDropped,
	pgerrcode.InvalidSchemaName:                 ErrNoTables,
	pgerrcode.UndefinedTable:                    ErrNoTables,
	pgerrcode.UndefinedColumn:                   errColumns,
	pgerrcode.FeatureNotSupported:               errColumns, // a prepared statement whose table has changed
}

// HasCode reports whether the server refused with this SQLSTATE.
func HasCode(err error, code string) bool {
	refused, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refused.Code == code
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
	if known := TroubleOf(o.cause); known != "" {
		shown = append(shown, known)
	}
	return shown
}

// Unavailable makes an Unavailable refusal of an outage's cause.
func Unavailable(cause error) error {
	if _, worded := errors.AsType[*model.Refusal](cause); worded {
		return cause
	}
	text := "The database is unavailable"
	if known := TroubleOf(cause); known != "" {
		text += ": " + string(known)
	}
	return outage{model.Refuse(model.Unavailable, "%s. Try again in a moment.", text), cause}
}

// TroubleOf returns the kind of an outage, or "" if it has no name.
func TroubleOf(cause error) Trouble {
	if known, ok := errors.AsType[Trouble](cause); ok {
		return known
	}
	if refused, ok := errors.AsType[*pgconn.PgError](cause); ok {
		return troubles[refused.Code]
	}
	switch {
	case errors.Is(cause, pgconn.ErrReadOnlyConnection), errors.Is(cause, pgconn.ErrStandbyConnection):
		return ErrReadOnly
	case errors.Is(cause, context.DeadlineExceeded):
		return ErrSilent
	default:
		return ""
	}
}
