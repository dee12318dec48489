// Package confine opens files for clients, who may reach only certain folders: the roots.
//
// No path and no symlink leads out of the roots. Unlike os.Root alone, it follows an absolute symlink that stays
// inside, which is how people point "latest" at an image.
package confine

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// ErrOutside means that a path leads to a file in none of the roots.
var ErrOutside = errors.New("the path leads outside the allowed folders")

// Resolve returns a folder's absolute path without symlinks, which is the form that Open needs of a root.
func Resolve(folder string) (string, error) {
	absolute, err := filepath.Abs(folder)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

// Open opens an absolute path for reading, if it leads into one of the roots. It does not wait for a named pipe's
// writer, and the caller checks what kind of file it got.
func Open(path string, roots ...string) (*os.File, error) {
	target, err := filepath.EvalSymlinks(filepath.Clean(path))
	if err != nil {
		return nil, err
	}
	for _, root := range roots {
		if relative, inside := Within(root, target); inside {
			return openInRoot(root, relative)
		}
	}
	return nil, ErrOutside
}

// Within returns path relative to root, and whether it is inside. It goes by the spelling alone.
func Within(root, path string) (relative string, inside bool) {
	relative, err := filepath.Rel(root, path)
	return relative, err == nil && filepath.IsLocal(relative)
}

// openInRoot stays inside the root even if a symlink was swapped in after the path was resolved.
func openInRoot(root, relative string) (*os.File, error) {
	folder, err := os.OpenRoot(root)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return folder.OpenFile(relative, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}
