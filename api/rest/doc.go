// Package rest is the HTTP machinery of an API in Ironic's style. It knows no resource and no database.
//
// Every request takes the same path: route, authorization, version, arguments, handler. No request gets a 500 for
// its content, and no message or log line quotes free text, which may be a secret.
//
// Terms: a version is the N of Ironic's microversion 1.N. A route is one method on one path, and its rule says who
// may use it. A shape checks a value from a client. A form is a resource's table of fields, which drives
// rendering, creation, JSON Patch, fields=, sort_key= and the version checks. A binding ties a field to its place
// in a struct. A list serves the items of a form in pages.
package rest
