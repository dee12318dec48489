package model

// Rollback is a way in which the database has gone back in time, or may have. Its numbers are stored.
type Rollback int

const (
	// Restored is a backup or a dump that was loaded.
	Restored Rollback = iota + 1
	// CommitsLost is a server that lacks commits which it once confirmed.
	CommitsLost
	// FailoverLost is a promoted replica that lacks some.
	FailoverLost
	// FailoverInDoubt is a promoted replica that the running processes cannot answer for.
	FailoverInDoubt
)

// The codes of a Rollback's reasons.
const (
	RestoredCode = "restored"
	FailoverCode = "failover"
)

// Reason says what happened, and names who found it.
func (r Rollback) Reason() Reason {
	finder := Actor{Client: "unironic's check of the database"}
	switch r {
	case CommitsLost:
		return finder.Because(RestoredCode, "The database has lost commits, as when it is restored from a snapshot.")
	case FailoverLost:
		return finder.Because(FailoverCode,
			"The database failed over to a replica that had fallen behind, and lost commits.")
	case FailoverInDoubt:
		return finder.Because(FailoverCode, "The database failed over to a replica, or was restored to an earlier time, "+
			"and may have lost commits: not every unironic process that had written to it could check.")
	default:
		return Actor{Client: "unironic restore"}.Because(RestoredCode,
			"The database was restored from a backup, which may be out of date.")
	}
}
