package sim

import (
	"context"

	"github.com/bougou/go-ipmi/pkg/hal"
	"github.com/bougou/go-ipmi/pkg/hal/mock"
)

// The SOL configuration parameters that differ from the library's.
const (
	solAccumulateParameter = 3
	solRetryParameter      = 4
)

// solHardware connects the library's Serial-over-LAN to the machine's serial port.
func (m *Machine) solHardware() *mock.HAL {
	hardware := mock.New()
	hardware.SetConsole(&mock.Console{OpenHook: func(context.Context) (hal.ConsoleConn, error) {
		return solPort{m.attachSerial()}, nil
	}})
	return hardware
}

// tuneSOL sends output after 5 ms, and retries seven times at 500 ms, as BMCs commonly do.
func (b *ipmiBMC) tuneSOL() {
	config := b.state.SOL.Config()
	_ = config.SetParam(solAccumulateParameter, []byte{1, 1})
	_ = config.SetParam(solRetryParameter, []byte{7, 50})
}

type solPort struct{ *serialClient }

func (p solPort) ReadAvailable(buffer []byte) (int, error) { return p.read(buffer, false) }

func (solPort) SendBreak(context.Context) error { return hal.ErrNotSupported }
