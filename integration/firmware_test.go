package integration

import (
	"crypto/sha1"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
)

func firmwareUpdate(images ...object) object {
	return task("firmware", "update", object{"settings": images})
}

func (s *site) runningHost(quirks ...sim.Quirk) *host {
	s.t.Helper()
	config := runningMachine
	config.Quirks = quirks
	h := s.addHost(config)
	adopted(h)
	h.awaitRunning(sim.RunningDisk)
	return h
}

func download(t *testing.T, url string) (status int, content []byte) {
	t.Helper()
	response, err := http.Get(url)
	require.NoError(t, err)
	defer response.Body.Close()
	content, err = io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, content
}

func TestTheFirmwareThatWasCheckedIsFlashed(t *testing.T) {
	t.Parallel()
	s := startTimedSite(t)
	good := s.rack.FirmwareImage(sim.BIOSFirmware, "9.9")
	_, checked := download(t, good.URL)
	_, swapped := download(t, s.rack.FirmwareImage(sim.BIOSFirmware, "6.6").URL)
	type route struct {
		quirks []sim.Quirk
		task   func(url string) object
	}
	update := func(url string) object {
		return firmwareUpdate(object{
			"component": "bios", "url": url, "checksum": "SHA256:" + strings.ToUpper(good.SHA256) + "\n",
		})
	}
	each([]route{
		{task: update},
		{task: update, quirks: []sim.Quirk{sim.MultipartUpdateOnly}},
		{task: func(url string) object {
			return task("management", "update_firmware",
				object{"firmware_images": []object{{"url": url, "checksum": fmt.Sprintf("%x", sha1.Sum(checked))}}})
		}},
	}, func(test route) {
		var fetched atomic.Bool
		origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = w.Write(map[bool][]byte{false: checked, true: swapped}[fetched.Swap(true)])
		}))
		defer origin.Close()
		h := s.runningHost(test.quirks...)
		h.service("active", test.task(origin.URL+"/BIOS_9.9.EXE?signature=s3cret"))
		machine := h.Snapshot()
		require.Len(t, machine.Updates, 1)
		flashed := machine.Updates[0]
		assert.Equal(t, []string{good.SHA256, "BIOS_9.9.EXE", "9.9"},
			[]string{flashed.SHA256, flashed.FileName, machine.Firmware[sim.BIOSFirmware]})
		assert.Equal(t, "9.9", h.firmware()["bios"]["last_version_flashed"])
		if flashed.URL != "" {
			status, _ := download(t, flashed.URL)
			assert.Equal(t, 404, status, "the URL ends with the plan")
		}
	})
}

func TestStepsThatCannotWorkLeaveTheMachineAlone(t *testing.T) {
	t.Parallel()
	s := startTimedSite(t)
	h := s.runningHost()
	image := s.rack.FirmwareImage(sim.BIOSFirmware, "9.9")
	bios := func(key string, value any) object {
		return firmwareUpdate(object{"component": "bios", "url": image.URL, key: value})
	}
	for says, bad := range map[string]object{
		"it may mean bios.apply_configuration": task("bios", "apply_config", nil),
		"it may mean firmware.update":          task("firmware", "udpate", nil),
		"it may mean management.set_bmc_clock": task("bios", "set_bmc_clock", nil),
		"that interface has bios.apply_conf":   task("bios", "polish", nil),
		"needs the vendor_interface ipmitool":  task("vendor", "send_raw", object{"raw_bytes": "0x06 0x01"}),
		"this BMC is not Dell's":               task("management", "reset_idrac", nil),
		"checksum mismatch":                    bios("checksum", strings.Repeat("0", 64)),
		"fits no algorithm":                    bios("checksum", "00"),
		`"sha256" is not known`:                bios("sha256", image.SHA256),
		`wait is "soon"`:                       bios("wait", "soon"),
		`"force" is not known`:                 task("bios", "factory_reset", object{"force": true}),
		`"Warp" is no BIOS setting`:            task("bios", "apply_configuration", object{"settings": []object{{"name": "Warp", "value": 9}}}),
		"no target_raid_config":                task("raid", "create_configuration", nil),
		`target_datetime is "noon"`:            task("management", "set_bmc_clock", object{"target_datetime": "noon"}),
		"404":                                  firmwareUpdate(object{"component": "bmc", "url": image.URL + ".gone", "checksum": image.SHA256}),
	} {
		// The refusal must come first, since the earlier steps would boot the agent and change the machine.
		n := h.service("service failed", task("deploy", "burnin_cpu", nil), task("deploy", "reboot", nil), bad)
		assert.Contains(t, n.LastError, says)
		assert.False(t, n.Maintenance, says)
	}
	h.run("abort", "active")
	machine := h.Snapshot()
	assert.Zero(t, machine.BMCWrites)
	assert.Equal(t, sim.RunningDisk, machine.Running)
}

func TestBMCIsSteadilyBackBeforeTheNextStep(t *testing.T) {
	t.Parallel()
	s := startTimedSite(t, "--bmc-retry-time", "3s")
	each([]sim.Quirk{sim.NoSystemsAfterRestart, sim.ReturnsByFits}, func(quirk sim.Quirk) {
		h := s.runningHost(quirk)
		const wait = 2
		started := time.Now()
		h.service("active", firmwareUpdate(object{
			"component": "bmc", "url": s.rack.FirmwareImage(sim.BMCFirmware, "9.9").URL, "wait": wait,
		}), biosTask())
		assert.Greater(t, time.Since(started), (wait+3)*time.Second, "the wait, and then the steady answers")
		machine := h.Snapshot()
		assert.Equal(t, []any{1, "9.9", "Disabled"},
			[]any{machine.UpdateRequests, machine.Firmware[sim.BMCFirmware], machine.BIOS["LogicalProc"]})
	})
}

func TestUpdateThatStartsOnlyAtARebootGetsOne(t *testing.T) {
	t.Parallel()
	s := startTimedSite(t, "--bmc-retry-time", "3s")
	quirks := map[sim.Component]sim.Quirk{
		sim.NICFirmware: sim.NICUpdateStartsAtReboot, sim.BIOSFirmware: sim.BIOSUpdateStartsAtReboot,
	}
	each([]sim.Component{sim.NICFirmware, sim.BIOSFirmware}, func(component sim.Component) {
		h := s.runningHost(quirks[component])
		boots := h.Snapshot().Boots
		h.service("active", s.firmwareTask(component))
		machine := h.Snapshot()
		assert.Equal(t, []any{"9.9", boots + 1, 0},
			[]any{machine.Firmware[component], machine.Boots, machine.ForcedOffsOfOS})
	})
}

func TestBMCThatRestartsDuringTheRebootForAnUpdateIsWaitedFor(t *testing.T) {
	t.Parallel()
	s := startTimedSite(t, "--bmc-retry-time", "1s")
	h := s.runningHost()
	// Each step's own retries would end after a second and three attempts.
	const refusals = 12
	var refused atomic.Int32
	h.Intercept(func(call sim.Call) sim.Verdict {
		if !call.After && h.Snapshot().GracefulOffs > 0 && refused.Add(1) <= refusals {
			return sim.Drop
		}
		return sim.Proceed
	})
	image := s.rack.FirmwareImage(sim.BIOSFirmware, "9.9")
	images := []object{{"url": image.URL, "checksum": image.SHA256}}
	h.service("active", task("management", "update_firmware", object{"firmware_images": images}))
	assert.Greater(t, refused.Load(), int32(refusals))
	assert.Equal(t, "9.9", h.awaitRunning(sim.RunningDisk).Firmware[sim.BIOSFirmware])
}
