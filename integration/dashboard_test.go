package integration

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
)

// shows waits until what a selector matches has the text.
func (b *browser) shows(selector, text string) {
	b.t.Helper()
	await.Until(b.t, func() error {
		shown := b.eval(`[...document.querySelectorAll(` + strconv.Quote(selector) + `)]
			.map((e) => e.textContent).join('\n')`)
		return await.Check(strings.Contains(shown, text), "%s shows %q, without %q", selector, shown, text)
	})
}

func (b *browser) finds(expression, want string) {
	b.t.Helper()
	await.Until(b.t, func() error {
		got := b.eval(expression)
		return await.Check(got == want, "%s is %q, not %q", expression, got, want)
	})
}

// All subtests share one browser, and only useTheConsole reloads the page, to log in as another user.
func TestDashboard(t *testing.T) {
	t.Parallel()
	b := startBrowser(t)
	var accounts string
	for _, user := range []string{"admin", "viewer"} {
		hash, err := bcrypt.GenerateFromPassword([]byte("sesame"), bcrypt.MinCost)
		require.NoError(t, err)
		accounts += user + ":" + string(hash) + "\n"
	}
	htpasswd := writeFile(t, accounts)
	s := newSite(t, dbtest.URL(t), sim.Config{}, "--htpasswd-file", htpasswd,
		"--read-only-users", "viewer", "--bmc-retry-time", "100ms")
	s.user, s.password = "admin", "sesame"
	front := s.front().start()
	conductor := s.conductor("one").start()
	b.open("http://viewer:sesame@" + s.apiAddress + "/unironic/")
	b.shows("#connection", "Live")
	b.shows("main", "There are no nodes yet")
	b.eval(`window.neverReloaded = true`)

	h := s.availableHost(sim.MachineConfig{})
	watchADeploy(b, h)
	seeBadHealth(b, h)
	markupStaysText(b, s)
	useTheKeyboard(b, h)
	findNothingToPress(b)
	noticeASilentStream(b, h)

	front.stop()
	b.shows("#connection", "Not live")
	s.sql(`UPDATE nodes SET name = 'renamed-meanwhile' WHERE uuid = '` + h.uuid + `'`)
	front.start()
	b.eval(`location.hash = '#/'`)
	b.shows("#connection", "Live")
	b.shows(".card", "renamed-meanwhile")

	h.request(202, "PUT", "/maintenance", nil)
	h.request(204, "DELETE", "", nil)
	b.finds(`document.querySelectorAll('.card').length`, "1")
	b.eval(`location.hash = '#/nodes/renamed-meanwhile'`)
	b.shows("#state", "deleted")
	b.shows("dl", "user admin")

	failed := failADeploy(b, s)

	assert.Equal(t, "true", b.eval(`window.neverReloaded`))
	useTheConsole(b, s, htpasswd)
	useANodesPage(b, failed)
	explainManyNodes(b, s)
	actOnASelection(b, s)
	rollOut(b, s)
	conductor.stop()
	s.conductor("one", "--record-consoles").start()
	readARecording(b, s)
	useALargeFleet(b, s)
	killAConductorAtWork(b, s)
	assert.Empty(t, b.eval(`performance.getEntriesByType('resource').map((e) => new URL(e.name).host)
		.filter((host) => host !== location.host)`))
}

func watchADeploy(b *browser, h *host) {
	card := `.card[data-uuid="` + h.uuid + `"]`
	b.shows(card, "available")
	h.useDisk()
	h.fault(sim.Faults{HangingStep: "write_image"})
	reached, release := h.stall(anyBMCCall)
	h.ask("active")
	await.Receive(h.t, reached)
	b.shows(card, "deploying")
	b.shows(".activity", "available → deploying")
	b.eval(`location.hash = '#/conductors'`)
	b.shows(".leases", h.Name())

	b.eval(`location.hash = '#/'`)
	release(sim.Proceed)
	b.shows(card, "wait call-back")
	b.eval(`document.querySelector('` + card + `').click()`)
	b.shows(".plan [aria-current]", "deploy.write_image")
	b.shows(".milestones", "the ISO was read")
	b.shows(".bars li:has(.bar.done)", "wait_for_agent")
	b.shows(".bars li:has(.bar.running)", "deploy.write_image")

	require.NoError(h.t, h.Heal())
	b.shows("#state", "active")
	b.shows(".bars li:has(.bar.done)", "deploy.write_image")
	b.eval(`location.hash = '#/'`)
	b.shows(card, "active")
}

func seeBadHealth(b *browser, h *host) {
	const words = "<img src=x> Power supply 2 has failed."
	card := `.card[data-uuid="` + h.uuid + `"]`
	h.LogEvent(sim.LogEntry{Severity: sim.HealthCritical, Message: words})
	h.SetHealthRollup(sim.HealthCritical)
	h.power("power on") // It reads the health, long before the next poll.
	b.shows(card+".is-failed", "health Critical")
	b.eval(`location.hash = '#/attention'`)
	b.shows(".cases", words)
	b.eval(`location.hash = '#/nodes/` + h.uuid + `'`)
	b.shows("#health", "HealthRollup is Critical")
	b.shows(".hardware-log", words)

	h.SetHealthRollup(sim.HealthOK)
	h.power("power on")
	b.eval(`location.hash = '#/'`)
	b.shows(card+".is-active", "active")
}

func markupStaysText(b *browser, s *site) {
	const markup = `<img src=x onerror="window.ran=1"><b class=forged>`
	h := s.addHost(sim.MachineConfig{})
	h.set(object{"/resource_class": markup})
	// The API would refuse this name, but the page must escape it all the same.
	s.sql(`UPDATE nodes SET name = 'z` + markup + `' WHERE uuid = '` + h.uuid + `'`)
	h.fault(sim.Faults{BMCError: "the BMC says " + markup})
	h.run("manage", "enroll")
	h.request(202, "PUT", "/maintenance", object{"reason": "a person says " + markup})

	for _, place := range []struct{ view, selector, text string }{
		{"", ".card", "z"}, {"", ".activity", "z"}, {"?view=table", "#nodes", "z"},
		{"?view=table", "[data-key=resource_class]", ""}, {"attention", ".cases", "the BMC says "},
		{"nodes/" + h.uuid, "h1", "z"}, {"nodes/" + h.uuid, ".lead", "class "},
		{"nodes/" + h.uuid, "dl", "the BMC says "}, {"nodes/" + h.uuid, "dl", "a person says "},
		{"nodes/" + h.uuid, ".history", "the BMC says "},
	} {
		b.eval(`location.hash = '#/` + place.view + `'`)
		b.shows(place.selector, place.text+markup)
		assert.Equal(b.t, "0 undefined",
			b.eval(`document.querySelectorAll('main img, .forged').length + ' ' + window.ran`), place)
	}
	b.shows(".commands", "baremetal node delete "+h.uuid)
}

func useTheKeyboard(b *browser, h *host) {
	b.press("/", 191)
	b.finds(`document.activeElement.id`, "search")
	b.press("ArrowDown", 40)
	b.finds(`document.activeElement.dataset.uuid`, h.uuid)
	b.press("ArrowRight", 39)
	b.shows(".pointed", "gave no usable answer")

	b.press("/", 191)
	b.call("Input.insertText", object{"text": " " + strings.ToUpper(h.Name())}, nil)
	b.shows(".caption", "1 of 2 nodes")
	b.press("Enter", 13)
	b.finds(`document.activeElement.dataset.uuid`, h.uuid)
	b.press("Enter", 13)
	b.shows("h1", h.Name())
}
