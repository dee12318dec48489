// Package terminal makes a serial console's output safe and readable: as plain lines, as a screen, or as a stream for
// a person's own terminal.
//
// The output is untrusted. Only text, cursor movement, erasing and colours get past the decoder, so nothing here
// answers a query, and time and memory stay in proportion to the input.
package terminal
