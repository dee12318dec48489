package journal

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// compactAfter is how many entries a file may have beyond one for each node.
const compactAfter = 10_000

// contents is a line of the file. The first has everything, and each later one what has changed.
type contents struct {
	Claims
	// Nodes has the last commit that mattered to each node.
	Nodes map[int64]Commit `json:"nodes,omitzero"`
	// OpenIn is the host's boot in which the file was opened, and empty once the file is closed.
	OpenIn string `json:"open_in,omitzero"`
}

// file is locked by the process that writes it. Its entries are not synced: they outlive the process, and OpenIn shows
// whether the host has gone down since.
type file struct {
	*os.File
	entries int
	// emptied means that a write failed. The file then claims nothing, rather than too little.
	emptied bool
}

// Open continues a journal in the folder that no running process has, or starts one. Each database has its own.
func Open(folder, database string) (*Journal, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	opened, err := lockFirstFree(folder, database)
	if err != nil {
		return nil, err
	}
	j := InMemory()
	// The last line is cut short if the process was killed while writing it. Nothing was done on the strength of that.
	for lines := json.NewDecoder(opened); lines.Decode(&j.contents) == nil; { //nolint:revive // decoding is the work
	}
	for _, mark := range j.Marks {
		j.lastMark = max(j.lastMark, mark)
	}
	boot := hostBoot()
	j.Partial = j.Partial || j.OpenIn != "" && j.OpenIn != boot
	j.file, j.OpenIn = &file{File: opened}, boot
	j.rewrite()
	// Otherwise a power cut could bring back the closed file of the last run.
	if err := opened.Sync(); err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	return j, nil
}

func lockFirstFree(folder, database string) (*os.File, error) {
	for number := 1; ; number++ {
		path := filepath.Join(folder, fmt.Sprintf("%s-%d.json", database, number))
		opened, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return nil, err
		}
		if err = syscall.Flock(int(opened.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
			return opened, nil
		}
		_ = opened.Close()
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, fmt.Errorf("lock %s: %w", path, err)
		}
	}
}

// hostBoot names this boot of the host. Where the system cannot, no two calls agree.
func hostBoot() string {
	id, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return time.Now().String()
	}
	return string(id)
}

func (j *Journal) append(entry contents) {
	switch {
	case j.file == nil:
	case j.file.emptied && entry.Marks != nil: // The next sighting tries again, so that commits stay quick.
	case j.file.emptied || j.file.entries > compactAfter+len(j.Nodes):
		j.rewrite()
	default:
		j.file.write(entry)
	}
}

func (j *Journal) rewrite() {
	oldest := time.Now().Add(-Retention).UnixMicro()
	maps.DeleteFunc(j.Nodes, func(_ int64, commit Commit) bool { return commit.Mark < oldest })
	if j.file == nil {
		return
	}
	j.file.entries = 0
	if j.file.emptied = j.file.Truncate(0) != nil; !j.file.emptied {
		j.file.write(j.contents)
	}
}

func (f *file) write(line contents) {
	f.entries++
	if err := json.NewEncoder(f).Encode(line); err != nil {
		f.emptied = true
		_ = f.Truncate(0)
	}
}

// Close leaves the file whole for the next process, even one after a power cut.
func (j *Journal) Close() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.file == nil {
		return nil
	}
	j.OpenIn = ""
	j.rewrite()
	closing := j.file
	j.file = nil
	return errors.Join(closing.Sync(), closing.Close())
}
