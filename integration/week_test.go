//go:build week

package integration

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
)

const (
	weekNodes, weekBatch = 200, 10
	weekRunbook          = "CUSTOM_NO_HT"
)

// week is a site of 200 machines, and the browser of its operator.
type week struct {
	*site
	*browser
	t       *testing.T
	service *process
	posts   <-chan webhookPost
	hosts   []*host
}

func TestAnOperatorsWeek(t *testing.T) {
	url, posts := startWebhookReceiver(t)
	s := newSite(t, dbtest.URL(t), sim.Config{}, "--webhook-url", url,
		"--htpasswd-file", writeFile(t, htpasswdLine(t, "ops", "sesame")))
	s.user, s.password = "ops", "sesame"
	w := &week{site: s, browser: startBrowser(t), t: t, service: s.serve().start(), posts: posts}
	w.open("http://ops:sesame@" + s.apiAddress + "/unironic/")
	w.shows("main", "There are no nodes yet")

	w.enrolFromASpreadsheet()
	w.findByMACAndMemory()
	w.rollOutABIOSChange()
	w.decommission(w.hosts[6])
}

// enrolFromASpreadsheet saves the sheet as Excel's "Unicode text". Every eighth machine has half the memory.
func (w *week) enrolFromASpreadsheet() {
	sheet := "Name\tBMC IP\tUser\tPassword\tMAC Address\textra.rack\tTraits\tinspect_interface\r\n"
	for i := range weekNodes {
		config := sim.MachineConfig{Name: fmt.Sprintf("r%02d-%02d", 1+i/20, 1+i%20)}
		if i%8 == 0 {
			config.MemoryGiB = 128
		}
		machine, err := w.rack.Add(config)
		require.NoError(w.t, err)
		w.hosts = append(w.hosts, &host{site: w.site, Machine: machine})
		sheet += strings.Join([]string{
			config.Name, machine.Address(), "admin", bmcPassword, strings.ToUpper(strings.ReplaceAll(machine.MAC(), ":", "-")),
			config.Name[:3], weekRunbook, "redfish",
		}, "\t") + "\r\n"
	}
	sheet, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sheet + "\t\t\t\r\n")
	require.NoError(w.t, err)
	command := exec.CommandContext(w.t.Context(), binary, "enroll", writeFile(w.t, sheet), "--to", "manageable")
	command.Env = clientEnvironment(w.t, "OS_ENDPOINT="+w.url, "OS_USERNAME=ops", "OS_PASSWORD=sesame")
	printed, err := command.CombinedOutput()
	require.NoError(w.t, err, "%s", printed)
	for _, h := range w.hosts {
		h.uuid = h.Name()
		h.uuid = h.node().UUID
	}

	w.search("state=manageable", "200 of 200")
	w.click("#select-page")
	w.click("#select-all")
	w.act("lifecycle", "inspect")
	w.confirm("200 done")
	for _, h := range w.hosts {
		h.settle("manageable")
	}
}

func (w *week) findByMACAndMemory() {
	wanted := w.hosts[136]
	digits := strings.ReplaceAll(wanted.MAC(), ":", "")
	w.search(digits[:4]+"."+digits[4:8]+"."+digits[8:], "1 of 200") // as a switch shows it
	w.finds(firstRowsName, wanted.Name())
	w.search("memory_gb<256", "25 of 200")
	w.shows(wanted.row(), "128")
	w.picture("week-find")
}

// atWork counts, at the BMCs, the machines that have been sent the setting and have not yet booted with it.
type atWork struct {
	sync.Mutex
	begun []*host
	most  int
}

func (a *atWork) add(h *host) (begun int) {
	a.Lock()
	defer a.Unlock()
	if !slices.Contains(a.begun, h) {
		a.begun = append(a.begun, h)
	}
	done := func(h *host) bool { return h.Snapshot().BIOS["LogicalProc"] == "Disabled" }
	a.most = max(a.most, len(slices.DeleteFunc(slices.Clone(a.begun), done)))
	return len(a.begun)
}

func (w *week) rollOutABIOSChange() {
	w.addRunbook(weekRunbook, biosTask())
	broken := w.hosts[120]
	broken.set(object{"/driver_info/redfish_password": "stale"})
	var work atWork
	midway, killed := make(chan struct{}), make(chan struct{})
	reachMidway := sync.OnceFunc(func() { close(midway) })
	for _, h := range w.hosts {
		h.Intercept(func(call sim.Call) sim.Verdict {
			if call.Method == "PATCH" && call.After && work.add(h) == 45 {
				reachMidway()
				<-killed
			}
			return sim.Proceed
		})
	}

	w.search("traits="+weekRunbook, "200 of 200")
	w.click("#select-page")
	w.click("#select-all")
	w.click(".actions [name=rollout]")
	w.fill("dialog [name=batch]", fmt.Sprint(weekBatch))
	w.fill("dialog [name=max_failures]", "0")
	w.shows("dialog .preview", "200 cleaned")
	w.picture("week-preview")
	w.click("dialog [name=confirm]")
	w.shows(".rollout-state", "running")

	await.Receive(w.t, midway)
	w.service.kill()
	close(killed)
	w.shows("#connection", "Not live")
	w.service.start()

	assert.Contains(w.t, w.awaitPost("rollout.paused"), broken.Name())
	w.shows(".rollout-state", "paused")
	w.shows(".rollout-nodes [data-state=failed]", broken.Name())
	w.finds(`document.querySelector('.total[data-state=working] strong').textContent`, "0")
	assert.NotEqual(w.t, "Disabled", w.hosts[weekNodes-1].Snapshot().BIOS["LogicalProc"])
	w.picture("week-paused")
	w.click("[name=resume]")
	w.awaitPost("rollout.ended")
	w.shows(".rollout-state", "finished")
	w.finds(`document.querySelector('.total[data-state=succeeded] strong').textContent`, "199")

	for _, h := range w.hosts {
		assert.Equal(w.t, h != broken, h.Snapshot().BIOS["LogicalProc"] == "Disabled", h.Name())
		assert.Len(w.t, h.events("rollout_turn"), 1, h.Name())
	}
	work.Lock()
	defer work.Unlock()
	assert.LessOrEqual(w.t, work.most, weekBatch)
	assert.Greater(w.t, work.most, 1)
	w.t.Logf("at most %d machines had the setting staged at once", work.most)
}

// awaitPost takes the webhook's posts until one is of the event, and returns its text.
func (w *week) awaitPost(event string) string {
	for {
		post := await.Receive(w.t, w.posts)
		post.status <- 200
		var message struct{ Event, Text string }
		require.NoError(w.t, json.Unmarshal(post.body, &message))
		if message.Event == event {
			return message.Text
		}
	}
}

func (w *week) decommission(h *host) {
	w.eval(`location.hash = '#/nodes/` + h.Name() + `'`)
	for _, action := range []string{"provide", "delete"} {
		w.shows("#state", map[string]string{"provide": "manageable", "delete": "available"}[action])
		w.act("lifecycle", action)
		w.fill("dialog [name=confirmation]", h.Name())
		w.confirm("1 done")
	}
	w.shows("#state", "deleted")
	assert.Equal(w.t, 1, h.Snapshot().Erases)

	const serial = "SSD00007"
	w.shows("#erasures li", serial)
	w.picture("week-deleted")
	w.eval(`fetch(document.querySelector('#erasures a[download$=".csv"]').href).then((r) => r.text()).then((t) => window.csv = t)`)
	w.finds(`Boolean(window.csv)`, "true")
	rows, err := csv.NewReader(strings.NewReader(w.eval(`window.csv`))).ReadAll()
	require.NoError(w.t, err)
	require.Len(w.t, rows, 2)
	assert.Subset(w.t, rows[1], []string{h.Name(), h.uuid, serial, "succeeded"})
	assert.Contains(w.t, strings.Join(rows[1], "\n"), "user ops")
	w.t.Logf("the erase record: %q", rows)
}
