// Package pxetest lets tests judge our output with other people's programs.
package pxetest

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Lacking skips a test for want of something on this machine. In CI it fails the test instead.
func Lacking(t *testing.T, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("this test needs %s", what)
	}
	t.Skipf("this test needs %s", what)
}

// Run runs an installed program, which must succeed, and returns what it printed.
func Run(t *testing.T, program string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		Lacking(t, program)
	}
	output, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}

// ReadISO has xorriso unpack an image, without a single warning. It returns the files by path, and
// xorriso's report on the volume and its boot entry.
func ReadISO(t *testing.T, image []byte) (files map[string]string, report string) {
	t.Helper()
	path, tree := filepath.Join(t.TempDir(), "image.iso"), t.TempDir()
	require.NoError(t, os.WriteFile(path, image, 0o600))
	report = Run(t, "xorriso", "-return_with", "WARNING", "32", "-osirrox", "on", "-indev", path,
		"-pvd_info", "-report_el_torito", "plain", "-extract", "/", tree)
	files = map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(tree), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return os.Chmod(filepath.Join(tree, name), 0o700) // or it could not be cleaned up
		}
		content, err := os.ReadFile(filepath.Join(tree, name))
		files[name] = string(content)
		return err
	}))
	return files, report
}
