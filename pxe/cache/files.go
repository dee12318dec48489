package cache

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"unironic/internal/confine"
)

// fileRoot is a folder that file:// URLs may reach, as the operator wrote it and with symlinks resolved.
type fileRoot struct{ given, real string }

func newFileRoots(folders []string) ([]fileRoot, error) {
	roots := make([]fileRoot, 0, len(folders))
	for _, folder := range folders {
		if strings.TrimSpace(folder) == "" { // It would stand for the working folder.
			continue
		}
		given, err := filepath.Abs(folder)
		if err != nil {
			return nil, fmt.Errorf("--file-root %s: %w", folder, err)
		}
		resolved, err := filepath.EvalSymlinks(given)
		if errors.Is(err, fs.ErrNotExist) { // It may be made or mounted later.
			resolved = given
		} else if err != nil {
			return nil, fmt.Errorf("--file-root %s: %w", folder, err)
		}
		roots = append(roots, fileRoot{given: given, real: resolved})
	}
	return roots, nil
}

func (o *origins) checkFile(target *url.URL) error {
	if (target.Host != "" && target.Host != "localhost") || !filepath.IsAbs(target.Path) {
		return errors.New("a file URL takes three slashes and an absolute path, as in file:///srv/images/disk.qcow2")
	}
	for _, root := range o.roots {
		_, inGiven := confine.Within(root.given, target.Path)
		if _, inReal := confine.Within(root.real, target.Path); inGiven || inReal {
			return nil
		}
	}
	return o.outsideRoots()
}

func (o *origins) outsideRoots() error {
	if len(o.roots) == 0 {
		return errors.New("file:// URLs are off: name the folders they may read with --file-root")
	}
	folders := make([]string, len(o.roots))
	for i, root := range o.roots {
		folders[i] = root.given
	}
	return fmt.Errorf("the path leads outside the folders allowed by --file-root (%s)", strings.Join(folders, ", "))
}

func (o *origins) getFile(ctx context.Context, target *url.URL, ask request) (answer, error) {
	file, err := o.openConfined(target.Path)
	if err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err // Its path could reveal where a symlink leads.
		}
		return answer{}, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("it is a folder or a device, not a file")
	}
	if err != nil {
		return answer{}, errors.Join(err, file.Close())
	}
	current := version{tag: fmt.Sprintf("%d-%d", info.Size(), info.ModTime().UnixNano()), exact: true}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		current.tag += fmt.Sprintf("-%d", stat.Ino)
	}
	body := cancellableFile{file: file, cancelled: ctx.Err}
	return answer{body: body, size: info.Size(), version: current, unchanged: current == ask.unless}, nil
}

func (o *origins) openConfined(path string) (*os.File, error) {
	folders := make([]string, len(o.roots))
	for i, root := range o.roots {
		folders[i] = root.real
	}
	file, err := confine.Open(path, folders...)
	if errors.Is(err, confine.ErrOutside) {
		return nil, o.outsideRoots()
	}
	return file, err
}

// cancellableFile lets Close of the cache interrupt the copying of a large image.
type cancellableFile struct {
	file      *os.File
	cancelled func() error
}

func (f cancellableFile) Read(p []byte) (int, error) {
	if err := f.cancelled(); err != nil {
		return 0, retryable{err}
	}
	return f.file.Read(p)
}

func (f cancellableFile) Close() error { return f.file.Close() }
