package local

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func installation(t *testing.T, version string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	script := []byte("#!/bin/sh\necho 'postgres (PostgreSQL) " + version + "'\n")
	for _, program := range []string{"postgres", "initdb"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, program), script, 0o700))
	}
	return dir
}

// Not parallel: a fork while a script is open for writing makes it unrunnable.
func TestChoiceOfBinaries(t *testing.T) {
	old, beta, debian := installation(t, "12.4"), installation(t, "18beta1"), installation(t, "15.8 (Debian 15.8-1)")
	linked := t.TempDir()
	require.NoError(t, os.Symlink(filepath.Join(debian, "postgres"), filepath.Join(linked, "postgres")))

	tests := map[string]struct {
		dirs    []string
		cluster int
		want    binaries
		refusal string
	}{
		"a new cluster takes the first that is recent": {dirs: []string{old, beta, debian}, want: binaries{beta, 18}},
		"a cluster keeps its version":                  {dirs: []string{beta, debian}, cluster: 15, want: binaries{debian, 15}},
		"a link leads to its installation":             {dirs: []string{linked}, want: binaries{debian, 15}},
		"none says how to install one":                 {dirs: []string{t.TempDir()}, refusal: "apt-get install postgresql"},
		"another version is named":                     {dirs: []string{beta}, cluster: 15, refusal: beta + " has version 18"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			found, err := findBinaries(t.Context(), test.dirs, test.cluster, account{})
			if test.refusal != "" {
				require.ErrorContains(t, err, test.refusal)
				return
			}
			require.NoError(t, err)
			require.Equal(t, test.want, found)
		})
	}
}
