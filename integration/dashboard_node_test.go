package integration

import (
	"fmt"
	"strconv"

	"github.com/stretchr/testify/assert"

	"unironic/drivers/sim"
	"unironic/integration/await"
)

func (b *browser) counts(selector string, want int) {
	b.t.Helper()
	b.finds(`[...document.querySelectorAll(`+strconv.Quote(selector)+`)].filter((e) => e.checkVisibility()).length`,
		strconv.Itoa(want))
}

func (b *browser) openNode(h *host) {
	b.t.Helper()
	b.eval(`location.hash = '#/nodes/` + h.uuid + `'`)
	b.shows(".lead", h.uuid)
}

// failADeploy leaves a node failed and in a person's maintenance, and looks at it as a read-only user.
func failADeploy(b *browser, s *site) *host {
	h := s.manageableHost(sim.MachineConfig{Disks: []sim.Disk{{Name: "/dev/sda", SizeGiB: 100, Serial: "S3EV1"}}})
	h.set(object{"/inspect_interface": "redfish", "/owner": "red"})
	h.run("inspect", "manageable")
	h.run("provide", "available")
	h.useDisk()
	h.fault(sim.Faults{FailingStep: "write_image"})
	h.run("active", "deploy failed")
	h.fault(sim.Faults{})
	h.request(202, "PUT", "/maintenance", object{"reason": "a new fan"})

	b.openNode(h)
	b.shows("dl", "a reader cannot download it")
	b.shows(".way", `This lifts the maintenance that admin set, whose reason is "a new fan"`)
	b.counts(`a[href*=agent-logs], .way button[value], .actions button`, 0)
	return h
}

// useANodesPage takes the node of failADeploy to its deletion.
func useANodesPage(b *browser, h *host) {
	b.openNode(h)
	for selector, text := range map[string]string{
		"#bmc a": "127.0.0.1", "#holders": "red", "#holders dd": h.images.Disk.URL, "#hardware": "GiB",
		"#ports": h.MAC(), "#firmware": "bios", "#bios": "ProcTurboMode", "a[href*=agent-logs]": "Download",
	} {
		b.shows(selector, text)
	}
	assert.NotContains(b.t, b.eval(`document.body.innerHTML`), bmcPassword)
	b.fill("#bios input", " TURBO=enabled")
	b.counts("#bios dl > div", 1)

	b.click(".way [value=deploy]")
	b.shows("dialog", "a new fan")
	b.finds(confirmIsDisabled, "true")
	b.fill("dialog [name=confirmation]", h.Name())
	b.click("dialog [name=confirm]")
	b.shows("#state", "active")
	h.settle("active")
	showMore(b, h)

	h.request(202, "PUT", "/maintenance", nil)
	h.request(204, "DELETE", "", nil)
	b.shows("#state", "deleted")
	b.shows("#erasures li", "metadata")
	b.counts(".machine, .actions button", 0)
	h.sql(`DELETE FROM node_history WHERE node_uuid = '` + h.uuid + `'`)
	b.shows(".notice", "could not be found")
	b.shows("#erasures li", "S3EV1")
	b.eval(`fetch(document.querySelector('#erasures [download$=".csv"]').href).then((r) => r.text())
		.then((text) => window.exported = text)`)
	b.finds(`window.exported?.includes('S3EV1')`, "true")
}

func showMore(b *browser, h *host) {
	for range 4 {
		h.power("power on")
	}
	h.sql(`INSERT INTO node_history (node_id, node_uuid, node_name, event_type, summary, reason, state, target_state)
		SELECT node_id, node_uuid, node_name, event_type, summary, reason, state, target_state
		FROM (SELECT * FROM node_history WHERE node_uuid = '` + h.uuid + `' ORDER BY id DESC LIMIT 1) newest,
			generate_series(1, 200)`)
	b.finds(`[...document.querySelectorAll('#timeline h3')].map((e) => e.firstChild.data)`, "power,power,power,power,deploy")
	b.click("#timeline [name=more]")
	b.shows("#timeline", "verify_bmc")
	for range 3 {
		b.click("#history [name=more]")
	}
	b.shows("#history li:last-child strong", "Created in enroll")
	b.counts("#history [name=more]", 0)
	assert.NotContains(b.t, b.eval(`document.querySelector('#history').textContent`), "with steps=")
}

func explainManyNodes(b *browser, s *site) {
	const nodes = 21
	for i := range nodes {
		name := fmt.Sprint("noisy-", i)
		s.expect(201, "POST", "/v1/nodes", object{"driver": "fake-hardware", "name": name})
		s.expect(202, "PUT", "/v1/nodes/"+name+"/maintenance", object{"reason": fmt.Sprintf("fan %d rattles", i)})
	}
	b.eval(`location.hash = '#/attention'`)
	b.shows("#maintenance .cases", "fan 9 rattles")
	b.click("#maintenance [name=more]")
	b.shows("#maintenance .cases", "fan 20 rattles")
	for i := range nodes {
		s.expect(204, "DELETE", fmt.Sprint("/v1/nodes/noisy-", i), nil)
	}
}

// killAConductorAtWork does not end its lease, which is far too long to wait for.
func killAConductorAtWork(b *browser, s *site) {
	doomed := s.conductor("one", "--conductor-group", "edge", "--lease-ttl", "1h").start()
	h := s.addHost(sim.MachineConfig{})
	h.set(object{"/conductor_group": "edge"})
	reached, release := h.stall(anyBMCCall)
	h.ask("manage")
	await.Receive(h.t, reached)
	b.call("Emulation.setDeviceMetricsOverride", object{"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": true}, nil)
	b.eval(`location.hash = '#/conductors'`)
	b.shows("#groups tr:last-child [data-label=Running]", "1")
	doomed.kill()
	release(sim.Drop)

	b.shows("#groups tr:last-child [data-label=Stalled]", "1")
	b.finds(`[...document.querySelectorAll('#processes [data-label=Status]')].map((e) => e.textContent.split(' ')[0])`,
		"alive,gone")
	b.finds(`[...document.querySelectorAll('td')].every((e) => e.getBoundingClientRect().right <= 360)`, "true")
	b.call("Emulation.clearDeviceMetricsOverride", object{}, nil)
	b.eval(`location.hash = '#/attention'`)
	b.shows("#no_conductor", "Its work is stalled")
	b.openNode(h)
	b.shows("#state", "verifying, stalled")
	s.assertSamples(map[string]float64{"stalled_operations": 1, "live_conductors": 1})
}
