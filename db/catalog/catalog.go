// Package catalog is how a client's request reads stored resources. The API has no other way to the database, and
// intake uses it to look up what a request refers to.
//
// Every read goes through a Scope, and a Scope cannot be made without a caller. No column name crosses this
// package's border, and nothing here writes, except that a search brings its index up to date.
//
// Terms: the caller is who sent the request. A scope is the database as one caller sees it. A kind is one type of
// resource, such as nodes. A key names one item of a kind, and a filter narrows a list of them. An attribute is a
// stored value that filters can test.
package catalog

import (
	"context"

	"unironic/db"
	"unironic/db/model"
)

// Catalog gives out scopes.
type Catalog struct {
	store *db.Store
}

func New(store *db.Store) *Catalog { return &Catalog{store} }

// Ready returns why the database cannot be worked with, if it cannot.
func (c *Catalog) Ready(ctx context.Context) error { return c.store.Ready(ctx) }

// NeedsRestart returns what is wrong with the database, if starting the process again would mend it.
func (c *Catalog) NeedsRestart() error { return c.store.NeedsRestart() }

// Scope is the database as one caller sees it. What their roles do not cover is left out by the SQL.
type Scope struct {
	caller model.Caller
	store  *db.Store
	// reader is the store, or a transaction.
	reader db.Reader
}

// For returns a caller's scope.
func (c *Catalog) For(caller model.Caller) Scope {
	return Scope{caller: caller, store: c.store, reader: c.store}
}

// In returns the scope with its kinds read inside a transaction.
func (s Scope) In(tx *db.Tx) Scope {
	s.reader = tx
	return s
}
