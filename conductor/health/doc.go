// Package health decides what a BMC's verdicts and logs mean for its node's record. It does no I/O.
//
// Bad health is only told of: it sets no maintenance and stops no plan. No decision rests on a BMC's clock.
//
// Terms:
//   - The level is the worse of the BMC's verdicts on the system and on its parts.
//   - A level flaps if it keeps changing, and has settled once it has held for an hour.
//   - An entry is new if the last read of its log did not show it.
//   - The baseline is a read that only learns which entries are old.
package health
