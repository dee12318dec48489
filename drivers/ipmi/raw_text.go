package ipmi

import (
	"context"
	"fmt"
)

// DescribeRaw checks the text of a raw command, and words it for the history without its data.
func DescribeRaw(text string) (string, error) {
	raw, err := ParseRaw(text)
	return fmt.Sprintf("the raw IPMI command %s, with %d bytes of data", raw, len(raw.Data)), err
}

// SendRawText implements drivers.RawCommands.
func (m *Machine) SendRawText(ctx context.Context, text string) error {
	raw, err := ParseRaw(text)
	if err == nil {
		_, err = m.SendRaw(ctx, raw)
	}
	return err
}
