// Package integration drives the built binary as its users do: over HTTP, with real PostgreSQL and
// real clients. Only the hardware is simulated.
package integration
