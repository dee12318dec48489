package integration

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
)

func TestAMachineIsFoundByWhatItsBMCAndItsAgentReport(t *testing.T) {
	t.Parallel()
	s := newSite(t, dbtest.URL(t), sim.Config{})
	s.serve().start()
	h := s.manageableHost(sim.MachineConfig{})
	search := func(query string) string {
		return string(s.expect(200, "GET", "/unironic/nodes?q="+url.QueryEscape(query), nil).body)
	}
	assert.Contains(t, search(h.Address()+" "+h.Serial()+" vendor=simulated model=server memory_gb>0 cpus>0 bios>=1"), h.uuid)
	assert.Contains(t, search("disks>0"), `"total":0,"unknown":1`)
	inspectedByAgent(h)
	assert.Contains(t, search(h.MAC()+" disks>0 disk_gb>0 disk_serial=* cpu_model=* arch=x86_64"), h.uuid)
}
