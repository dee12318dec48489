package agent

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
)

// MaxLogs bounds an archive of an agent's logs.
const MaxLogs = 8 << 20

// Logs returns a tar.gz of the ramdisk's journal and of what it sees of the machine.
func (c *Client) Logs(ctx context.Context) ([]byte, error) {
	var result struct {
		Encoded string `json:"system_logs"`
	}
	var archive []byte
	err := c.call(ctx, "log.collect_system_logs", nil, &result)
	if err == nil {
		archive, err = DecodeLogs(result.Encoded)
	}
	if err != nil {
		return nil, c.failed("collect the logs", err)
	}
	return archive, nil
}

// DecodeLogs takes an archive out of the base64 that agents send. It is never unpacked.
func DecodeLogs(encoded string) ([]byte, error) {
	archive, err := base64.StdEncoding.DecodeString(encoded)
	switch {
	case err != nil || !bytes.HasPrefix(archive, []byte{0x1f, 0x8b}):
		return nil, errors.New("the logs are not a gzip file in base64")
	case len(archive) > MaxLogs:
		return nil, fmt.Errorf("the logs are larger than %d MiB", MaxLogs>>20)
	}
	return archive, nil
}
