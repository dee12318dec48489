// Package nodefile reads a list of nodes as people save one: a spreadsheet's CSV, or YAML or JSON. It knows the syntax
// and the usual headings, and leaves their meaning to enroll and import.
//
// Its errors name lines and never quote them, since any part of a mistaken line may be a password.
package nodefile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"unironic/internal/redact"
)

const maxFileBytes = 32 << 20

// File is a file's text, in UTF-8 and with plain line ends.
type File struct {
	// IsYAML is true for JSON too, and false for CSV.
	IsYAML bool
	// CodePageGuessed means that the file was not Unicode, and has been read as Windows-1252.
	CodePageGuessed bool

	text string
}

var (
	looksLikeYAML  = regexp.MustCompile(`\A(?:\s*#.*\n)*\s*(?:---|- |[\[{]|[^,;\t\n]*:\s)`)
	byteOrderMarks = []string{"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"}
	errNotUTF8     = errors.New("is not UTF-8 text: save the file as UTF-8")
)

// Open reads the file at a path, or standard input for "-".
func Open(path string, stdin io.Reader) (File, error) {
	if path == "-" {
		return Read(path, stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return File{}, errors.Unwrap(err) // The caller names the path.
	}
	defer file.Close()
	return Read(path, file)
}

// Read tells CSV from YAML by the file's name, or else by its first line.
func Read(name string, content io.Reader) (File, error) {
	raw, err := io.ReadAll(io.LimitReader(content, maxFileBytes+1))
	switch {
	case err != nil:
		return File{}, err
	case len(bytes.TrimSpace(raw)) == 0:
		return File{}, errors.New("it is empty")
	case len(raw) > maxFileBytes:
		return File{}, fmt.Errorf("it is larger than %d MiB", maxFileBytes>>20)
	case bytes.HasPrefix(raw, []byte("PK\x03\x04")) || bytes.HasPrefix(raw, []byte("\xd0\xcf\x11\xe0")):
		return File{}, errors.New("it is a workbook: save the sheet as CSV UTF-8")
	}
	file, err := decode(raw)
	switch strings.ToLower(filepath.Ext(name)) {
	case ".csv", ".tsv":
	case ".yaml", ".yml", ".json":
		file.IsYAML = true
	default:
		file.IsYAML = looksLikeYAML.MatchString(file.text)
	}
	return file, err
}

// decode follows a byte order mark. Without one, what is not UTF-8 is in the code page of Excel's plain "CSV".
func decode(raw []byte) (file File, _ error) {
	unmarked := unicode.UTF8
	if !utf8.Valid(raw) && !slices.ContainsFunc(byteOrderMarks, func(mark string) bool {
		return bytes.HasPrefix(raw, []byte(mark))
	}) {
		unmarked, file.CodePageGuessed = charmap.Windows1252, true
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(unmarked.NewDecoder()), raw)
	if err != nil {
		return File{}, err
	}
	file.text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded))
	// Files that were joined keep each one's mark, and Windows's copy ends them with Ctrl-Z.
	file.text = strings.TrimSuffix(strings.ReplaceAll(file.text, "\n\ufeff", "\n"), "\x1a") + "\n"
	if at := strings.IndexAny(file.text, "\x00"+string(utf8.RuneError)); at >= 0 {
		return File{}, fmt.Errorf("line %d %w", 1+strings.Count(file.text[:at], "\n"), errNotUTF8)
	}
	return file, nil
}

// CheckPassword refuses a password that cannot be the one that was meant. Trying it could lock the account. The error
// continues a sentence such as "line 2".
func (f File) CheckPassword(password string) error {
	switch {
	case f.CodePageGuessed && utf8.RuneCountInString(password) != len(password):
		return errNotUTF8
	case redact.HoldsMask(password):
		return errors.New("has Ironic's stars in place of a password")
	case strings.Contains(password, "\n"):
		return errors.New("has a line break in its password: look for a missing quote")
	}
	return nil
}
