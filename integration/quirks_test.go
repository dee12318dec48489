package integration

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"unironic/drivers/sim"
)

func TestDeployUnderEveryQuirkAndUnderCombinations(t *testing.T) {
	t.Parallel()
	var sets [][]sim.Quirk
	for _, quirk := range sim.Quirks() {
		sets = append(sets, []sim.Quirk{quirk})
	}
	random := rand.New(rand.NewPCG(1, 2))
	for size := range 16 {
		var set []sim.Quirk
		for _, i := range random.Perm(len(sim.Quirks())) {
			if quirk := sim.Quirks()[i]; len(set) < size+3 && !slices.ContainsFunc(set, quirk.Excludes) {
				set = append(set, quirk)
			}
		}
		sets = append(sets, set)
	}
	s := startSite(t, "--max-concurrent-cleans", "100")
	each(sets, func(quirks []sim.Quirk) {
		h := s.manageableHost(sim.MachineConfig{Quirks: quirks, PoweredOn: true})
		t.Logf("%s has %v", h.Name(), quirks)
		h.run("provide", "available")
		h.deployDisk()
		h.set(object{"/instance_info": object{"deploy_interface": "ramdisk", "boot_iso": s.images.LiveISO.URL}})
		h.run("rebuild", "active", object{"configdrive": object{}})
		h.awaitRunning(sim.RunningLiveISO)
		h.set(object{"/automated_clean": false})
		h.run("deleted", "available")
		assert.Equal(t, 1, h.Snapshot().ImageWrites, quirks)
	})
}
