// Package db holds all SQL.
//
// Every change of a node's provision state, power, maintenance or fault goes through Tx.SaveNode, which commits it
// together with its reason. A transaction locks a node's row before any other row of that node. All times are the
// database's.
//
// Terms:
//   - A lease is a conductor's sole right to work on a node. Its holder is one registration of that conductor.
//   - The epoch rises with each claim and each revocation. A write under an older one fails with ErrLeaseLost.
//   - A wake makes a node's plan due now. Wakes are counted, so that one during a step is not lost.
//   - A signal tells other processes to look at the database now. It may be lost.
//   - An outage is any failure of the database that a caller can wait out. It is an Unavailable refusal.
//   - A sealed value is one that package seal has encrypted.
package db
