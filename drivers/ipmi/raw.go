package ipmi

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"unicode"

	"github.com/bougou/go-ipmi/pkg/types"

	"unironic/drivers"
)

const (
	maxNetFn   = 0x3e
	maxRawData = 256
)

// netFnNames are the words that ipmitool takes in place of the first byte.
var netFnNames = map[string]byte{
	"chassis": 0x00, "bridge": 0x02, "sensorevent": 0x04, "application": 0x06, "firmware": 0x08, "storage": 0x0a,
	"transport": 0x0c,
}

// RawRequest is any IPMI command.
type RawRequest struct {
	NetFn, Command byte
	Data           []byte
}

// String leaves out the data, which may be a password.
func (r RawRequest) String() string {
	return fmt.Sprintf("0x%02x 0x%02x", r.NetFn, r.Command)
}

// ParseRaw reads the arguments of "ipmitool raw": the network function, the command and the data.
// Its errors quote none of the text.
func ParseRaw(text string) (RawRequest, error) {
	fields := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return unicode.IsSpace(r) || r == ',' })
	if len(fields) < 2 {
		return RawRequest{}, errors.New(`raw_bytes needs at least a network function and a command, as in "0x06 0x01"`)
	}
	if len(fields)-2 > maxRawData {
		return RawRequest{}, fmt.Errorf("raw_bytes has more than %d bytes of data", maxRawData)
	}
	values := make([]byte, len(fields))
	for i, field := range fields {
		var ok bool
		if values[i], ok = parseByte(field); !ok && i == 0 {
			values[i], ok = netFnNames[field]
		}
		if !ok {
			return RawRequest{}, fmt.Errorf("word %d of raw_bytes is no byte: write each as 0x00 to 0xff", i+1)
		}
	}
	if values[0] > maxNetFn || values[0]%2 != 0 {
		return RawRequest{}, fmt.Errorf("raw_bytes must start with a request's network function: "+
			"an even number up to %#x", maxNetFn)
	}
	return RawRequest{NetFn: values[0], Command: values[1], Data: values[2:]}, nil
}

// parseByte reads a number as ipmitool does: hexadecimal after 0x, octal after 0, and otherwise decimal.
func parseByte(text string) (byte, bool) {
	base := 10
	if digits, found := strings.CutPrefix(strings.ToLower(text), "0x"); found {
		text, base = digits, 16
	} else if strings.HasPrefix(text, "0") {
		base = 8
	}
	value, err := strconv.ParseUint(text, base, 8)
	return byte(value), err == nil
}

// SendRaw sends a command once, and returns the answer's data. Its error is retryable only if the command is known not
// to have run.
func (m *Machine) SendRaw(ctx context.Context, raw RawRequest) ([]byte, error) {
	command := types.Command{NetFn: types.NetFn(raw.NetFn), ID: raw.Command, Name: raw.String()}
	return run(ctx, m, "send a raw command", func(s *session) ([]byte, error) {
		data, err := s.write(ctx, command, raw.Data...)
		return data, finalIfUnconfirmed(err)
	})
}

// ResetBMC restarts the machine's controller, and leaves the power alone. Its errors are like SendRaw's.
func (m *Machine) ResetBMC(ctx context.Context, warm bool) error {
	_, err := run(ctx, m, "reset the controller", func(s *session) ([]byte, error) {
		if warm {
			_, err := s.write(ctx, types.CommandWarmReset)
			return nil, finalIfUnconfirmed(err)
		}
		// A BMC may restart before it answers, so only a refusal is waited for.
		reset := request{command: types.CommandColdReset, route: s.config.route}
		_, err := s.send(ctx, reset, exchange{once: true, limit: s.link.interval}, 0)
		if errors.Is(err, errNoAnswer) || errors.Is(err, syscall.ECONNREFUSED) {
			return nil, nil
		}
		return nil, finalIfUnconfirmed(err)
	})
	return err
}

// finalIfUnconfirmed keeps a caller from repeating a write that may have run.
func finalIfUnconfirmed(err error) error {
	if errors.Is(err, drivers.ErrUnreachable) {
		return errors.New(err.Error() + "; the command may have run, so it is not sent again")
	}
	return err
}
