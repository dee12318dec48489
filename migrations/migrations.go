// Package migrations embeds the database schema. A released migration is never edited.
package migrations

import "embed"

// Files holds the migrations in golang-migrate's naming.
//
//go:embed *.sql
var Files embed.FS
