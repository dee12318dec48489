// Package console shares each machine's serial console among a recording and any number of viewers.
//
// A console is wanted while a recorded plan runs or anyone watches. One conductor of the node's group then holds it, by
// a lease that lasts as long as that conductor's registration, and keeps the only session with the BMC. Output, input
// and the session's status all pass through the database, since a viewer's process may have no route to the BMC.
//
// These rules always hold. No plan waits for a console. Secrets are masked before output is stored. Input is delivered
// at most once, and only to the session for which it was typed. The same credentials are never refused more than
// twice in a row. Another client's session is never ended.
package console
