// Package journal is a process's own record of what it has committed, kept outside the database.
//
// Each transaction that writes also stores a mark, a number that only rises, in one of the process's slots in the
// database. Transactions that run at once use different slots, so they do not wait for each other. The journal
// remembers each slot's last mark that was committed. A database that shows a lower one has lost commits.
//
// The journal is kept in a file, so that the next process on the host can answer for this one.
package journal

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
)

// Retention is how long a journal knows which nodes a commit changed, and how long the database keeps its marks.
const Retention = 30 * 24 * time.Hour

// Commit is one transaction's mark, in microseconds since 1970, and its slot.
type Commit struct {
	Slot int   `json:"slot"`
	Mark int64 `json:"mark"`
}

// Server tells one PostgreSQL history from another. A promotion raises Timeline, a new cluster has another System, and
// loading a dump gives another Table, which is the OID of the nodes table.
type Server struct {
	System   string `json:"system"`
	Timeline int64  `json:"timeline"`
	Table    int64  `json:"table"`
}

// Sighting is the database as the process last found it in order.
type Sighting struct {
	Server Server `json:"server"`
	// RolledBackAt is when the database last dealt with lost commits, or zero.
	RolledBackAt time.Time `json:"rolled_back_at"`
	// At is the time that the process then stored as its own, by the database's clock.
	At time.Time `json:"at"`
}

// Claims is what a journal says that the database must hold.
type Claims struct {
	// Writer names the process, and those before it that used the same file.
	Writer string `json:"writer,omitzero"`
	// Marks has the last mark of each slot.
	Marks    map[int]int64 `json:"marks,omitzero"`
	Sighting Sighting      `json:"sighting,omitzero"`
	// Partial means that the host went down while the file was open, so its end may be missing.
	Partial bool `json:"partial,omitzero"`
}

// Journal is safe for concurrent use.
type Journal struct {
	mu sync.Mutex
	contents
	file *file // nil if the journal is in memory only

	lastMark  int64
	freeSlots []int
	slots     int
}

// InMemory returns a journal that ends with the process.
func InMemory() *Journal {
	j := &Journal{}
	j.clear()
	j.Writer = uuid.NewString()
	return j
}

func (j *Journal) clear() { j.Marks, j.Nodes = map[int]int64{}, map[int64]Commit{} }

// Next reserves a slot and a mark for a transaction. If the transaction's outcome is in doubt, the server may still
// have the slot locked, so the caller then calls neither Committed nor Unused.
func (j *Journal) Next() Commit {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lastMark = max(j.lastMark+1, time.Now().UnixMicro())
	if last := len(j.freeSlots) - 1; last >= 0 {
		slot := j.freeSlots[last]
		j.freeSlots = j.freeSlots[:last]
		return Commit{slot, j.lastMark}
	}
	j.slots++
	return Commit{j.slots, j.lastMark}
}

// Unused takes back the slot of a transaction that wrote nothing.
func (j *Journal) Unused(commit Commit) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.freeSlots = append(j.freeSlots, commit.Slot)
}

// Committed notes a transaction that the database has confirmed, and the nodes whose records would mislead without it.
func (j *Journal) Committed(commit Commit, nodeIDs []int64) {
	entry := contents{Claims: Claims{Marks: map[int]int64{commit.Slot: commit.Mark}}}
	if len(nodeIDs) > 0 {
		entry.Nodes = map[int64]Commit{}
		for _, id := range nodeIDs {
			entry.Nodes[id] = commit
		}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.freeSlots = append(j.freeSlots, commit.Slot)
	maps.Copy(j.Marks, entry.Marks)
	maps.Copy(j.Nodes, entry.Nodes)
	j.append(entry)
}

// Read returns what the database must hold. Read it before asking the database, which then has all of it or has lost
// some.
func (j *Journal) Read() Claims {
	j.mu.Lock()
	defer j.mu.Unlock()
	claims := j.Claims
	claims.Marks = maps.Clone(j.Marks)
	return claims
}

// MissingFrom reports whether a database with these marks lacks a commit.
func (c Claims) MissingFrom(stored map[int]int64) bool {
	for slot, mark := range c.Marks {
		if stored[slot] < mark {
			return true
		}
	}
	return false
}

// StaleNodes returns the nodes that were changed by the commits that a database with these marks lacks.
func (j *Journal) StaleNodes(stored map[int]int64) []int64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	stale := []int64{}
	for id, commit := range j.Nodes {
		if stored[commit.Slot] < commit.Mark {
			stale = append(stale, id)
		}
	}
	slices.Sort(stale)
	return stale
}

// Saw notes that the database holds all that the journal claims.
func (j *Journal) Saw(sighting Sighting) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.Sighting = sighting
	if j.Partial {
		j.Partial = false
		j.rewrite()
		return
	}
	j.append(contents{Claims: Claims{Sighting: sighting}})
}

// LastServer is the server of the last sighting.
func (j *Journal) LastServer() Server {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.Sighting.Server
}

// Forget drops all claims, once their loss has been dealt with.
func (j *Journal) Forget() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.clear()
	j.Sighting, j.Partial = Sighting{}, false
	j.rewrite()
}
