package serve

import (
	"context"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/spf13/pflag"

	"unironic/cmd/unironic/internal/cliflag"
	"unironic/conductor/sensors"
)

const (
	sensorIntervalFlag = "sensor-interval"
	allSensorNodes     = "all"
	// sensorSocketShare leaves plans and polls most of the sockets, where those are few.
	sensorSocketShare = 8
)

type sensorOptions struct {
	interval time.Duration
	nodes    string
}

func (o *sensorOptions) register(flags *pflag.FlagSet) {
	flags.DurationVar(&o.interval, sensorIntervalFlag, 0,
		"time between readings of a node's sensors, which /unironic/sensors serves (default: off)")
	flags.Var(cliflag.OneOf(&o.nodes, allSensorNodes, "active"), "sensor-nodes",
		"whose sensors are read: those of all nodes that are past enroll, or only of active ones")
}

// collectSensors works until ctx ends, if sensors are on.
func (s *Service) collectSensors(ctx context.Context, bmcs sensors.BMCs) {
	if s.sensors.interval == 0 {
		return
	}
	s.log.Info().Msgf("reading the sensors of %s nodes every %s", s.sensors.nodes, s.sensors.interval)
	// The requests' pool serves this, so that plans never wait for its connection.
	sensors.Collect(ctx, sensors.Config{
		Store: s.Database.Store, BMCs: bmcs, Log: s.log, Group: s.ConductorGroup,
		Interval: s.sensors.interval, Undeployed: s.sensors.nodes == allSensorNodes, ClaimTTL: s.leaseTTL,
		AtOnce: min(max(s.files.outgoing/sensorSocketShare, 1), sensors.MaxAtOnce),
	})
}

// openExporterSocket listens for the exporter's container, which has no password for the API.
func (s *Service) openExporterSocket(ctx context.Context) (err error) {
	if s.ExporterSocket == "" {
		return nil
	}
	_ = os.Remove(s.ExporterSocket) // left by a container that was killed
	if s.sensors.interval == 0 {
		return nil
	}
	if s.exporter.listener, err = new(net.ListenConfig).Listen(ctx, "unix", s.ExporterSocket); err != nil {
		return fmt.Errorf("offer the sensors to runironic-exporter: %w", err)
	}
	return os.Chmod(s.ExporterSocket, 0o660) //nolint:gosec // The pod's containers share a group.
}
