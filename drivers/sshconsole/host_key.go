package sshconsole

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"unironic/drivers"
)

// hostKeyAlgorithms has no certificates, since there is no authority to check one against.
var hostKeyAlgorithms = []string{
	ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
	ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA,
}

// hostKey is a key's type and fingerprint, as they are pinned.
type hostKey string

func hostKeyOf(key ssh.PublicKey) hostKey {
	return hostKey(key.Type() + " " + ssh.FingerprintSHA256(key))
}

func (k hostKey) fingerprint() string { return string(k)[strings.LastIndex(string(k), " ")+1:] }

func (k hostKey) signsWith(algorithm string) bool {
	if strings.HasPrefix(algorithm, "rsa-") {
		algorithm = ssh.KeyAlgoRSA
	}
	return strings.HasPrefix(string(k), algorithm+" ")
}

// keyCheck judges the host keys that a BMC shows in one opening.
type keyCheck struct {
	config Config
	pinned hostKey
	// refused are the keys shown so far, one for each connection.
	refused []hostKey
}

// algorithms puts the pinned type first, so that a BMC that gains a key of a better type still shows the pinned one.
// It leaves out the types that have been seen.
func (k *keyCheck) algorithms() []string {
	var first, rest []string
	for _, algorithm := range hostKeyAlgorithms {
		switch {
		case slices.ContainsFunc(k.refused, func(key hostKey) bool { return key.signsWith(algorithm) }):
		case k.pinned.signsWith(algorithm):
			first = append(first, algorithm)
		default:
			rest = append(rest, algorithm)
		}
	}
	return append(first, rest...)
}

// mayHaveAnother reports whether to connect again. A fingerprint does not tell its key's type, and a BMC shows only one
// of its keys at a time.
func (k *keyCheck) mayHaveAnother() bool {
	return k.config.Fingerprint != "" && k.config.Fingerprint != k.pinned.fingerprint() &&
		len(k.algorithms()) > 0 && len(k.refused) < len(hostKeyAlgorithms)
}

// accept pins the key if it is the first, or the one that driver_info names.
func (k *keyCheck) accept(ctx context.Context, key hostKey) error {
	named := key.fingerprint() == k.config.Fingerprint
	if key != k.pinned && (named || (k.config.Fingerprint == "" && k.pinned == "")) {
		holding, err := k.config.Pins.Pin(ctx, k.config.Route.Address(), string(k.pinned), string(key))
		if err != nil {
			return fmt.Errorf("pin the host key: %w", err)
		}
		k.pinned = hostKey(holding)
	}
	if named || (k.config.Fingerprint == "" && key == k.pinned) {
		return nil
	}
	k.refused = append(k.refused, key)
	return k.changed()
}

func (k *keyCheck) changed() error {
	shown, expected := k.refused[0], "the pinned one is "+string(k.pinned)
	if k.config.Fingerprint != "" {
		expected = fmt.Sprintf("driver_info %s is %s", k.config.FingerprintKey, k.config.Fingerprint)
	}
	return fmt.Errorf("%w: the BMC shows %s, and %s. No password was sent. If the BMC was reset or replaced, accept "+
		"the new key: baremetal node set NODE --driver-info %s=%s", drivers.ErrHostKeyChanged, shown, expected,
		k.config.FingerprintKey, shown.fingerprint())
}
