package sim

import (
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"fmt"
	"hash"
	"net/url"
	"path"
	"regexp"
	"strings"
)

const (
	md5Digits       = 32
	maxChecksumFile = 1 << 20
)

var (
	hashByName = map[string]func() hash.Hash{
		"md5": md5.New, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
	}
	hashByDigits = map[int]string{md5Digits: "md5", 64: "sha256", 128: "sha512"}

	digestPattern = `([a-fA-F0-9]{128}|[a-fA-F0-9]{64}|[a-fA-F0-9]{32})`
	bareDigest    = regexp.MustCompile(`^` + digestPattern + `$`)
	gnuLine       = regexp.MustCompile(`^` + digestPattern + `\s+\*?(.+)$`)
	bsdLine       = regexp.MustCompile(`^\w+ \((.+)\) = ` + digestPattern + `$`)
)

// expectedChecksum returns the digest just as it was given: the real agent does not fold its case.
func (a *agent) expectedChecksum(info imageInfo) (newHash func() hash.Hash, digest string, err error) {
	newHash, digest = hashByName[info.algorithm], info.hashValue
	if newHash == nil {
		digest = info.checksum
	}
	if address := digest; isHTTP(address) {
		file, err := a.web.read(a.ctx, address, info.header, maxChecksumFile)
		if err == nil {
			digest, err = findDigest(string(file), info.urls[0])
		}
		if err != nil {
			return nil, "", downloadError(address, err)
		}
	}
	if newHash == nil && (a.md5Allowed || len(digest) != md5Digits) {
		newHash = hashByName[hashByDigits[len(digest)]]
	}
	if newHash == nil {
		return nil, "", failure("RESTError", "An error occurred",
			"Unable to proceed with image %s as the checksum algorithm could not be identified or is not allowed.",
			info.id)
	}
	return newHash, digest, nil
}

// findDigest picks an image's digest from a checksum file, by the last segment of the image's URL.
func findDigest(file, imageURL string) (string, error) {
	file = strings.TrimSpace(file)
	if file == "" {
		return "", errors.New("empty checksum file")
	}
	if bareDigest.MatchString(file) {
		return file, nil
	}
	parsed, err := url.Parse(imageURL)
	if err != nil {
		return "", errors.New("the image's URL is malformed")
	}
	name := path.Base(parsed.EscapedPath())
	for line := range strings.Lines(file) {
		line = strings.TrimSpace(line)
		if match := gnuLine.FindStringSubmatch(line); match != nil && match[2] == name {
			return match[1], nil
		}
		if match := bsdLine.FindStringSubmatch(line); match != nil && match[1] == name {
			return match[2], nil
		}
	}
	return "", fmt.Errorf("checksum file does not contain name %s", name)
}
