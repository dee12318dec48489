package checksum

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxChoicesShown = 8

// FromFile finds the checksum of the image at imageURL in a checksum file. Entries match by base name.
// With no algorithm, the strongest one listed for the image wins.
func FromFile(content []byte, imageURL, algorithm string) (Sum, error) {
	algorithm, err := parseAlgorithm(algorithm)
	if err != nil {
		return Sum{}, err
	}
	image, err := url.Parse(strings.TrimSpace(imageURL))
	if err != nil {
		return Sum{}, errors.New("the image's URL is not valid, so its name cannot be looked up in the checksum file")
	}
	// PowerShell writes UTF-16 with a byte order mark.
	text, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), string(content))
	if err != nil {
		return Sum{}, fmt.Errorf("read the checksum file: %w", err)
	}
	entries := parseEntries(text)
	if len(entries) == 0 {
		if strings.HasPrefix(strings.TrimSpace(text), "<") {
			return Sum{}, errors.New("the checksum file is a web page, not a list of checksums: " +
				"use the URL of the raw file")
		}
		return Sum{}, errors.New(`the checksum file holds no checksum: ` +
			`expected a lone digest, "DIGEST  NAME" or "SHA256 (NAME) = DIGEST"`)
	}

	name := path.Base(image.Path)
	matches := entriesFor(entries, image)
	if len(matches) == 0 {
		return Sum{}, fmt.Errorf("the checksum file has no entry for %q; it lists %s", name,
			choices(entries, func(e entry) string { return fmt.Sprintf("%.200q", e.name) }))
	}
	if algorithm == "" {
		// Among the algorithms here, a longer digest is a stronger one.
		algorithm = slices.MaxFunc(matches, func(a, b entry) int { return len(a.Hex) - len(b.Hex) }).Algorithm
	}
	candidates := filter(matches, func(e entry) bool { return e.Algorithm == algorithm })
	if len(candidates) == 0 {
		return Sum{}, fmt.Errorf("the checksum file has no %s checksum for %q, only %s", algorithm, name,
			choices(matches, func(e entry) string { return e.Algorithm }))
	}
	candidates = closestPaths(candidates, image.Path)
	if slices.ContainsFunc(candidates, func(e entry) bool { return e.Hex != candidates[0].Hex }) {
		return Sum{}, fmt.Errorf("the checksum file has different %s checksums for %q: %s; "+
			"give the right digest instead of the file",
			algorithm, name, choices(candidates, entry.describe))
	}
	return candidates[0].Sum, nil
}

// entriesFor returns the entries with the image's base name. Digests with no name count only in a file
// that names nothing.
func entriesFor(entries []entry, image *url.URL) []entry {
	if !slices.ContainsFunc(entries, func(e entry) bool { return e.name != "" }) {
		return entries
	}
	plain, escaped := path.Base(image.Path), path.Base(image.EscapedPath())
	return filter(entries, func(e entry) bool {
		base := path.Base(e.name)
		return e.name != "" && (base == plain || base == escaped)
	})
}

// closestPaths tells amd64/disk.img from arm64/disk.img. It keeps the entries whose path is the longest suffix of the
// image's path, if any with a folder is.
func closestPaths(entries []entry, imagePath string) []entry {
	var longest string
	for _, e := range entries {
		if tail := path.Clean("/" + e.name); strings.HasSuffix(imagePath, tail) && len(tail) > len(longest) {
			longest = tail
		}
	}
	if strings.Count(longest, "/") < 2 { // A bare name says nothing of where the checksum file lies.
		return entries
	}
	return filter(entries, func(e entry) bool { return path.Clean("/"+e.name) == longest })
}

func filter(entries []entry, keep func(entry) bool) []entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return !keep(e) })
}

func choices(entries []entry, describe func(entry) string) string {
	var shown []string
	for _, e := range entries {
		choice := describe(e)
		if slices.Contains(shown, choice) {
			continue
		}
		if len(shown) == maxChoicesShown {
			return strings.Join(shown, ", ") + " and more"
		}
		shown = append(shown, choice)
	}
	return strings.Join(shown, ", ")
}
