package auth

import (
	"fmt"
	"io"
	"iter"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileBytes = 16 << 20
	maxLineBytes = 1024
	// timeGrain is how coarse a file system's times may be. Two edits within it can leave the same time and size.
	timeGrain = 2 * time.Second
)

// watchedFile is a file of lines that may change while we run.
type watchedFile[T any] struct {
	// kind names the file in messages.
	kind, path string
	parse      func(text string, log zerolog.Logger) (T, error)
	log        zerolog.Logger

	mu      sync.Mutex
	content T
	// text is what was last parsed, and mistake what was wrong with it.
	text    *string
	mistake error
	// seen is the file that held the text, once it was too old for an edit to go unnoticed.
	seen os.FileInfo
	// logged is the trouble that the log last told of.
	logged string
}

func watch[T any](
	kind, path string, log zerolog.Logger, parse func(string, zerolog.Logger) (T, error),
) (*watchedFile[T], error) {
	file := &watchedFile[T]{kind: kind, path: path, parse: parse, log: log.With().Str("file", path).Logger()}
	if err := file.refresh(); err != nil {
		return nil, fmt.Errorf("%s %s: %w", kind, path, err)
	}
	return file, nil
}

// current returns what the file now holds. A file that cannot be read whole, as while an editor writes it, leaves its
// last good content in force.
func (f *watchedFile[T]) current() T {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch err := f.refresh(); {
	case err != nil && err.Error() != f.logged:
		f.logged = err.Error()
		f.log.Error().Err(err).Msgf("the %s cannot be used, so what it last held stays valid", f.kind)
	case err == nil && f.logged != "":
		f.logged = ""
		f.log.Info().Msgf("the %s is in use again", f.kind)
	}
	return f.content
}

func (f *watchedFile[T]) refresh() error {
	info, err := os.Stat(f.path)
	if err != nil {
		return err
	}
	if f.seen != nil && os.SameFile(f.seen, info) && f.seen.ModTime().Equal(info.ModTime()) &&
		f.seen.Size() == info.Size() {
		return f.mistake
	}
	if time.Since(info.ModTime()).Abs() < timeGrain {
		info = nil
	}
	text, err := readText(f.path)
	if err != nil {
		return err
	}
	if f.seen = info; f.text != nil && *f.text == text {
		return f.mistake
	}
	content, err := f.parse(text, f.log)
	if f.text, f.mistake = &text, err; err == nil {
		f.content = content
	}
	return err
}

func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	decoded := transform.NewReader(file, unicode.BOMOverride(encoding.Nop.NewDecoder())) // PowerShell writes UTF-16.
	content, err := io.ReadAll(io.LimitReader(decoded, maxFileBytes+1))
	if len(content) > maxFileBytes {
		return "", fmt.Errorf("it is larger than %d MiB", maxFileBytes>>20)
	}
	return string(content), err
}

var lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// linesOf yields the number and the trimmed text of each line that is neither blank nor a comment.
func linesOf(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for i, line := range strings.Split(lineBreaks.Replace(text), "\n") {
			// Files that were joined have a byte order mark in the middle.
			line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff"))
			if line != "" && line[0] != '#' && !yield(i+1, line) {
				return
			}
		}
	}
}
