package registry

import (
	"cmp"
	"context"
	"time"

	"unironic/drivers"
	"unironic/drivers/redfish"
	"unironic/internal/openfiles"
)

// Options are the service's settings for reaching BMCs.
type Options struct {
	// RedfishTimeouts bound each request.
	RedfishTimeouts redfish.Timeouts
	// IPMITimeout is how long a BMC may take over one answer.
	IPMITimeout time.Duration
	// RedfishDefaults and IPMICipherSuite serve the nodes whose driver_info does not say.
	RedfishDefaults redfish.Defaults
	IPMICipherSuite string
	// Sockets, which may be nil, bounds the sockets of the calls.
	Sockets *openfiles.Gate
	// Observe, which may be nil, is told of each call to a BMC. It must not block.
	Observe func(protocol string, took time.Duration, err error)
}

// WithDefaults fills in the timeouts that are zero.
func (o Options) WithDefaults() Options {
	o.RedfishTimeouts = o.RedfishTimeouts.WithDefaults()
	o.IPMITimeout = cmp.Or(o.IPMITimeout, 12*time.Second)
	return o
}

// Connections holds a conductor's sessions with BMCs. It is safe for concurrent use.
type Connections struct {
	options Options
	redfish *redfish.Pool
}

// Open does no I/O.
func Open(options Options) *Connections {
	c := &Connections{options: options.WithDefaults(), redfish: redfish.NewPool()}
	c.redfish.SetTimeouts(c.options.RedfishTimeouts)
	c.redfish.UseGate(options.Sockets)
	c.redfish.Observe(c.observerOf("redfish"))
	return c
}

// Connect returns the machine that a protocol reaches by driver_info. It does no I/O.
func (c *Connections) Connect(protocol *Protocol, driverInfo map[string]any) (drivers.Power, error) {
	if err := protocol.CheckAddress(driverInfo); err != nil {
		return nil, err
	}
	machine, err := protocol.Connect(c, driverInfo)
	if err != nil {
		return nil, err
	}
	return machine, nil
}

// Close logs out of every session.
func (c *Connections) Close(ctx context.Context) { c.redfish.Close(ctx) }

func (c *Connections) observerOf(protocol string) drivers.CallObserver {
	if c.options.Observe == nil {
		return nil
	}
	return func(took time.Duration, err error) {
		if !openfiles.IsShortage(err) { // That says nothing of the BMC.
			c.options.Observe(protocol, took, err)
		}
	}
}
