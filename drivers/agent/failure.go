package agent

import (
	"errors"
	"regexp"
)

// The kinds of failure that an agent tells only in words. Each error of Command.Failure is ErrFailed too.
var (
	ErrFailed       = errors.New("the agent failed")
	ErrNoRootDevice = errors.New("no disk matches the root device hints")
	ErrChecksum     = errors.New("the image's checksum is wrong")
)

// These are the words of the agent's DeviceNotFound, ImageChecksumError and ImageDownloadError. A step's
// own name, which the agent repeats, has underscores and so matches none.
var (
	noRootDeviceWords = regexp.MustCompile(`(?i)no suitable device|root device hints`)
	checksumWords     = regexp.MustCompile(`(?i)(image|against|the) checksum|checksum (file|algorithm)`)
)

// Failure returns the error of a command that has failed.
func (c Command) Failure() error {
	failure := commandFailure{text: c.Error, kinds: []error{ErrFailed}}
	switch {
	case noRootDeviceWords.MatchString(c.Error):
		failure.kinds = append(failure.kinds, ErrNoRootDevice)
	case checksumWords.MatchString(c.Error):
		failure.kinds = append(failure.kinds, ErrChecksum)
	}
	return failure
}

type commandFailure struct {
	text  string
	kinds []error
}

func (f commandFailure) Error() string   { return ErrFailed.Error() + ": " + f.text }
func (f commandFailure) Unwrap() []error { return f.kinds }
