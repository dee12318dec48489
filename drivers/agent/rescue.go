package agent

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-crypt/crypt/algorithm/shacrypt"

	"unironic/drivers"
)

const (
	// maxPassword is the limit of the ramdisk's crypt(3). Hashing time also grows with the square of the length.
	maxPassword  = 511
	rescueRounds = 100000
)

var cryptHash = regexp.MustCompile(`^\$[0-9a-z]+\$[0-9A-Za-z./$=,]+$`)

// HashPassword returns a salted SHA-256 crypt hash, to be stored in place of a rescue password.
func HashPassword(password string) (string, error) {
	if strings.TrimSpace(password) == "" || len(password) > maxPassword || strings.ContainsRune(password, 0) {
		return "", fmt.Errorf("%w: the rescue password must not be blank, hold a NUL or pass %d bytes",
			drivers.ErrInvalid, maxPassword)
	}
	hasher, err := shacrypt.New(shacrypt.WithSHA256(), shacrypt.WithIterations(rescueRounds))
	if err != nil {
		return "", fmt.Errorf("hash the rescue password: %w", err)
	}
	digest, err := hasher.Hash(password)
	if err != nil {
		return "", fmt.Errorf("hash the rescue password: %w", err)
	}
	return digest.Encode(), nil
}

// FinalizeRescue gives the ramdisk's rescue user a password, as a hash from HashPassword. The agent
// then stops for good, so if the answer is lost, it cannot be asked whether this worked.
func (c *Client) FinalizeRescue(ctx context.Context, hash string) error {
	const doing = "finalize the rescue"
	if !cryptHash.MatchString(hash) {
		return c.failed(doing, errors.New("the password is no crypt hash"))
	}
	withHash := *c
	withHash.secrets = append([]string{hash}, c.secrets...)
	params := map[string]any{"rescue_password": hash, "hashed": true}
	if err := withHash.call(ctx, "rescue.finalize_rescue", params, nil); err != nil {
		return c.failed(doing, err)
	}
	return nil
}
