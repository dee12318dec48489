package cache

import (
	"cmp"
	"io/fs"
	"slices"
)

// Priority says how much a file is needed. The zero value is for one that no boot has pinned.
type Priority int

// A file is evicted only after all those of a lower priority.
const (
	// Retained is for the boot of a deleted node, whose machine may or may not still read it.
	Retained Priority = iota + 1
	InUse
)

// Keep sets the priorities of all files, by their SHA-256. The cache takes the map over.
func (c *Cache) Keep(priorities map[string]Priority) { c.disk.priorities.Store(&priorities) }

func (d *disk) sortForEviction(files []fs.FileInfo) {
	var priorities map[string]Priority
	if set := d.priorities.Load(); set != nil {
		priorities = *set
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int {
		return cmp.Or(cmp.Compare(priorities[a.Name()], priorities[b.Name()]), a.ModTime().Compare(b.ModTime()))
	})
}
