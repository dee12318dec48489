// Package probe finds out whether a machine can be deployed, and how, by asking its BMC through the drivers that deploys
// use. It needs no node and no database, and its result is a Report.
//
// Connect and Read write nothing but a login, and a wrong password costs one attempt. Only an Exercise changes the
// machine, and it puts back what it changed. No password is in a Report or an error.
//
// Unlike a driver, this package waits: nothing here has to survive a restart.
package probe
