package integration

import (
	"fmt"
	"strconv"

	"github.com/stretchr/testify/assert"

	"unironic/drivers/sim"
)

// use waits until a control is shown and enabled, and then runs some JavaScript on it as e.
func (b *browser) use(selector, script string) {
	b.t.Helper()
	b.finds(`[...document.querySelectorAll(`+strconv.Quote(selector)+`)].some((e) => {
		if (!e.checkVisibility() || e.disabled || e.closest('[aria-busy=true]')) return false;
		e.focus();
		`+script+`;
		return true;
	})`, "true")
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.use(selector, `e.click()`)
}

// fill sets a field, or chooses in a menu.
func (b *browser) fill(selector, text string) {
	b.t.Helper()
	b.use(selector, `e.value = `+strconv.Quote(text)+`;
		for (const kind of ['input', 'change']) e.dispatchEvent(new Event(kind, {bubbles: true}))`)
}

// search asks a query on the fleet's page, and waits for its count, such as "1 of 20 nodes".
func (b *browser) search(query, count string) {
	b.t.Helper()
	b.fill("#search", query)
	b.eval(`document.activeElement.blur()`)
	b.finds(`document.querySelector('.nodes').ariaBusy`, "false")
	b.shows("#count", count)
}

// act opens the confirmation of an action.
func (b *browser) act(menu, action string) {
	b.t.Helper()
	b.click(".actions [name=" + menu + "]")
	b.click(".actions [name=" + action + "]")
}

// confirm goes on with the open dialog, and closes it once it has the tally.
func (b *browser) confirm(tally string) {
	b.t.Helper()
	b.click("dialog [name=confirm]")
	b.finds(`document.querySelector('dialog .tally strong')?.textContent`, tally)
	b.click("dialog [name=close]")
}

func (h *host) row() string { return `#nodes tr[data-uuid="` + h.uuid + `"]` }

const (
	confirmIsDisabled = `document.querySelector('dialog [name=confirm]')?.disabled`
	firstRowsName     = `document.querySelector('#nodes tbody a')?.textContent`
)

// findNothingToPress is for a read-only user.
func findNothingToPress(b *browser) {
	b.eval(`location.hash = '#/?view=table'`)
	b.shows("#count", "2 nodes")
	assert.Empty(b.t, b.eval(`[...document.querySelectorAll('#nodes input, #select-all, .actions button')]
		.filter((e) => e.checkVisibility()).map((e) => e.outerHTML)`))
	b.eval(`location.hash = '#/nodes/'`)
	b.finds(`location.hash`, "#/")
}

// noticeASilentStream shortens the page's long waits, so that the time between two signs of life is too long.
func noticeASilentStream(b *browser, h *host) {
	b.eval(`window.slowTimeout = setTimeout,
		window.setTimeout = (then, wait) => slowTimeout(then, wait > 15_000 && wait <= 35_000 ? 1 : wait)`)
	h.power("power on")
	b.shows("#connection", "Not live")
	b.eval(`window.setTimeout = slowTimeout`)
	b.shows("#connection", "Live")
}

func actOnASelection(b *browser, s *site) {
	deployed, failed := s.activeHost(sim.MachineConfig{}), s.availableHost(sim.MachineConfig{})
	deployed.set(object{"/name": "web-1"})
	failed.set(object{"/name": "web-10"})
	failed.useDisk()
	failed.fault(sim.Faults{FailingStep: "write_image"})
	failed.run("active", "deploy failed")
	b.eval(`location.hash = '#/?view=table'`)
	b.search("web-", "2 of")
	b.click("#select-all")

	b.act("maintenance", "maintenance_set")
	b.fill("dialog [name=reason]", "a new cable")
	b.confirm("2 done")
	b.shows(deployed.row(), "in maintenance")
	b.click(".actions [name=ways_out]")
	b.click("dialog [name=way][value=maintenance_unset]")
	b.shows("dialog", "a new cable")
	b.click("dialog [name=close]")
	b.act("maintenance", "maintenance_unset")
	b.shows("dialog .lines", "in maintenance: a new cable")
	b.confirm("2 done")

	b.act("lifecycle", "delete")
	b.fill("dialog [name=confirmation]", "2")
	b.confirm("2 refused")

	b.click(failed.row() + " input")
	b.shows("#count", "1 node selected")
	b.act("power", "power_off")
	b.shows("dialog .hazard", "This machine is deployed")
	b.confirm("1 done")
	assert.False(b.t, deployed.Snapshot().PoweredOn)

	b.act("lifecycle", "undeploy")
	b.shows("dialog .hazard", "erases the disks")
	b.fill("dialog [name=confirmation]", "web-10")
	b.finds(confirmIsDisabled, "true")
	b.fill("dialog [name=confirmation]", " web-1 ")
	b.confirm("1 done")
	b.shows(deployed.row(), "available")
	b.act("lifecycle", "delete")
	b.fill("dialog [name=confirmation]", "web-1")
	b.confirm("1 done")

	b.search("web-1", "1 of")
	b.shows("#deleted", "web-1")
	failed.request(202, "PUT", "/maintenance", nil)
	b.click(`.total[value="maintenance=true"]`)
	b.shows(failed.row(), "in maintenance")
	b.eval(`history.back()`)
	b.finds(`document.querySelector('#search').value`, "web-1")
}

func rollOut(b *browser, s *site) {
	s.insist(201, "POST", "/v1/runbooks", object{"name": "CUSTOM_WIPE", "steps": []object{
		{"interface": "deploy", "step": "erase_devices_metadata", "order": 1},
	}})
	for i := range 2 {
		h := s.manageableHost(sim.MachineConfig{})
		h.set(object{"/name": fmt.Sprint("wiped-", i)})
		if i == 0 {
			h.fault(sim.Faults{FailingStep: "erase_devices_metadata"})
		}
	}
	b.search("wiped", "2 of")
	b.click("#select-page")
	b.act("traits", "trait_add")
	b.fill("dialog [name=trait]", "CUSTOM_WIPE")
	b.confirm("2 done")
	b.click(".actions [name=rollout]")
	b.shows("dialog .preview", "This erases the disks of 2 nodes")
	b.finds(confirmIsDisabled, "true")
	b.fill("dialog [name=confirmation]", "2")
	b.click("dialog [name=confirm]")
	b.shows(".rollout-state", "paused")
	b.shows(".rollout-nodes [data-state=failed]", "wiped-0")
	b.click("[name=resume]")
	b.shows(".rollout-nodes [data-state=succeeded]", "wiped-1")
	b.eval(`location.hash = '#/rollouts'`)
	b.shows(".rollout", "finished")
}

func useALargeFleet(b *browser, s *site) {
	const prefix = "openshift-machine-api~worker-"
	for i := range 130 {
		fields := object{"name": fmt.Sprint(prefix, 100+i), "driver": "fake-hardware"}
		if i >= 5 {
			fields["properties"] = object{"memory_mb": 1024 * i}
		}
		s.insist(201, "POST", "/v1/nodes", fields)
	}
	b.eval(`location.hash = '#/'`)
	b.fill("#search", "memory<<")
	b.shows("#query-error", "memory")
	b.search("worker memory_gb<125", "120 of")
	b.shows("#unknown", "5 more might match")
	b.click("[name=sort][value=memory_gb]")
	b.click("[name=sort][value=memory_gb]")
	b.finds(firstRowsName, prefix+"224")
	b.click("[name=next]")
	b.shows(".pager", "101–120 of 120")
	b.eval(`history.back()`)
	b.finds(firstRowsName, prefix+"224")

	// The selection, the focus and the scroll outlast a change that moves the rows.
	b.click("#nodes tbody tr:nth-child(58) input")
	b.use("#nodes tbody tr:nth-child(60) input", `e.dispatchEvent(new MouseEvent('click', {bubbles: true, shiftKey: true}))`)
	s.insist(204, "DELETE", "/v1/nodes/"+prefix+"224", nil)
	b.finds(firstRowsName, prefix+"223")
	b.shows("#count", "3 nodes selected")
	b.finds(`document.activeElement.ariaLabel + ' ' + (scrollY > 1000)`, "Select "+prefix+"165 true")

	b.click("[name=columns]")
	b.click("[name=column][value=driver]")
	b.eval(`location.reload()`)
	b.shows("td[data-key=driver]", "fake-hardware")
	b.eval(`fetch(document.querySelector('#export').href).then((r) => r.text()).then((csv) => window.csv = csv)`)
	b.finds(`window.csv?.match(/fake-hardware/g).length`, "119")
	b.click("#unknown button")
	b.finds(firstRowsName, prefix+"100")
	b.click("[name=view][value=grid]")
	b.shows(".card", prefix+"104")
}
