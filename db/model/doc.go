// Package model holds the plain types that the database stores. It does no I/O.
//
// JSON tags and string constants here are stored data: add to them, never rename them.
package model
