package notify

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"unironic/db/model"
)

// secretPrefix starts a secret in the form of the Standard Webhooks specification. The key follows in base64.
const secretPrefix = "whsec_"

// maxSecrets is ample for changing one, and keeps a wrong file from becoming a huge header.
const maxSecrets = 4

// Secret is a key that signs messages.
type Secret []byte

// NewSecret returns a random one, as ParseSecrets reads it.
func NewSecret() string {
	key := make([]byte, sha256.Size)
	_, _ = rand.Read(key) // It never fails.
	return secretPrefix + base64.StdEncoding.EncodeToString(key)
}

// ParseSecrets reads a secret from each line that is not empty. A line without the prefix is the key itself.
func ParseSecrets(text string) (secrets []Secret, err error) {
	for i, line := range strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n") {
		line = strings.TrimSpace(line)
		if encoded, isStandard := strings.CutPrefix(line, secretPrefix); isStandard {
			key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
			if err != nil || len(key) == 0 {
				return nil, fmt.Errorf("line %d starts with %s, but base64 does not follow", i+1, secretPrefix)
			}
			secrets = append(secrets, key)
		} else if line != "" {
			secrets = append(secrets, Secret(line))
		}
	}
	if len(secrets) == 0 {
		return nil, errors.New("it is empty")
	} else if len(secrets) > maxSecrets {
		return nil, fmt.Errorf("it has %d lines, and may have %d, with a secret on each", len(secrets), maxSecrets)
	}
	return secrets, nil
}

// sign sets the headers of Standard Webhooks. The time is the attempt's, so that a receiver can refuse a replay.
func sign(header http.Header, message *model.Message, secrets []Secret, now time.Time) {
	timestamp := strconv.FormatInt(now.Unix(), 10)
	var signatures []string
	for _, secret := range secrets {
		mac := hmac.New(sha256.New, secret)
		mac.Write([]byte(message.ID + "." + timestamp + "." + message.Body))
		signatures = append(signatures, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	}
	header.Set("Webhook-Id", message.ID)
	header.Set("Webhook-Timestamp", timestamp)
	header.Set("Webhook-Signature", strings.Join(signatures, " "))
}
