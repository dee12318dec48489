// Package connection makes the connections to PostgreSQL, and puts a deadline on all that is done with them. It knows no
// table.
//
// A deadline counts silence, the time in which a connection carries no byte. So a long answer is not cut, and a
// connection that has died unnoticed is. An outage comes out as a model.Refusal, with a Trouble that names its kind.
package connection
