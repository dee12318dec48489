package journal

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func open(t *testing.T, folder string) *Journal {
	t.Helper()
	j, err := Open(folder, "site")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, j.Close()) })
	return j
}

// kill ends a journal as the death of its process does.
func kill(t *testing.T, j *Journal) {
	require.NoError(t, j.file.Close())
	j.file = nil
}

// A database that stops taking commits at any point must be found to lack exactly the later ones.
func TestEveryLostCommitIsFoundAcrossKillsAndCompactions(t *testing.T) {
	t.Parallel()
	for seed := range uint64(20) {
		random, folder := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
		j, commits := open(t, folder), 300
		if seed == 0 {
			commits = 2 * compactAfter
		}
		kept, stored, stale := random.IntN(commits+commits/4), map[int]int64{}, map[int64]bool{}
		var running []Commit
		for done := 0; done < commits; {
			if len(running) == 0 || len(running) < 8 && random.IntN(2) == 0 {
				running = append(running, j.Next())
				continue
			}
			i, node := random.IntN(len(running)), random.Int64N(500)
			j.Committed(running[i], []int64{node})
			if done++; done <= kept {
				stored[running[i].Slot] = running[i].Mark
			} else {
				stale[node] = true
			}
			running = slices.Delete(running, i, i+1)
			if seed > 0 && random.IntN(100) == 0 {
				kill(t, j)
				j, running = open(t, folder), nil
			}
		}
		kill(t, j)
		j = open(t, folder)
		assert.Equal(t, kept < commits, j.Read().MissingFrom(stored), "seed %d", seed)
		assert.ElementsMatch(t, slices.Collect(maps.Keys(stale)), j.StaleNodes(stored), "seed %d", seed)
		assert.False(t, j.Read().Partial)
	}
}

func TestProcessesThatShareAFolderHaveTheirOwnJournals(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	first, second := open(t, folder), open(t, folder)
	assert.NotEqual(t, first.Writer, second.Writer)
	kill(t, second)
	assert.Equal(t, second.Writer, open(t, folder).Writer)
}

func TestOnlyAClosedJournalIsWholeAfterTheHostWentDown(t *testing.T) {
	t.Parallel()
	for _, closed := range []bool{true, false} {
		folder := t.TempDir()
		j := open(t, folder)
		j.Committed(j.Next(), nil)
		if closed {
			require.NoError(t, j.Close())
		} else {
			kill(t, j)
		}
		path := filepath.Join(folder, "site-1.json")
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		text = bytes.ReplaceAll(text, []byte(`"open_in":"`), []byte(`"open_in":"earlier `))
		require.NoError(t, os.WriteFile(path, append(text, `{"marks":{"1":`...), 0o600))

		claims := open(t, folder).Read()
		assert.Equal(t, !closed, claims.Partial)
		assert.Equal(t, j.Marks, claims.Marks)
	}
}
