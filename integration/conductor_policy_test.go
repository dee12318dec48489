package integration

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
)

func TestTheConductorsFlagsDecideWhatAPlanDoes(t *testing.T) {
	t.Parallel()
	for _, on := range []bool{false, true} {
		t.Run(fmt.Sprint(on), func(t *testing.T) {
			t.Parallel()
			flags := func(on bool) (flags []string) {
				for _, name := range []string{"automated-clean", "fast-track", "verify-bmc-clock"} {
					flags = append(flags, fmt.Sprintf("--%s=%t", name, on))
				}
				return flags
			}
			s := newSite(t, dbtest.URL(t), sim.Config{})
			s.conductor("only", flags(on)...).start()
			// The API has the opposite flags, and no default images.
			images := slices.Index(s.flags, "--deploy-kernel")
			s.flags = slices.Delete(s.flags, images, images+6)
			s.serve(append(flags(!on), "--roles", "api,boot")...).start()

			h := s.manageableHost(sim.MachineConfig{})
			h.set(object{"/inspect_interface": "agent"})
			h.run("inspect", "manageable")
			h.run("provide", "available")
			assert.Equal(t, on, h.Snapshot().Erases > 0)
			provided := h.Snapshot().Erases
			h.deployDisk()
			h.run("deleted", "available")
			assert.Equal(t, on, h.Snapshot().Erases > provided)
		})
	}
}

func TestAPlanFollowsTheConductorThatBeginsIt(t *testing.T) {
	t.Parallel()
	s := newSite(t, dbtest.URL(t), sim.Config{})
	s.front().start()
	first := s.conductor("first", "--lease-ttl", "1h").start()
	h := s.manageableHost(sim.MachineConfig{})
	first.kill()
	h.ask("provide")
	s.killConductor(first)

	s.conductor("second", "--automated-clean=false").start()
	h.settle("available")
	assert.Zero(t, h.Snapshot().BMCWrites)
	assert.Len(t, h.events("clean_skipped"), 1)
}
