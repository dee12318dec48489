package sim

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"net/http"
	"os/exec"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Not parallel, because it counts the process's goroutines.
func TestAnIdleMachineCostsOneGoroutine(t *testing.T) {
	const machines = 500
	before := runtime.NumGoroutine()
	rack := newRack(t, Config{Machines: machines})
	assert.LessOrEqual(t, runtime.NumGoroutine()-before, machines+5)

	distinct := map[string]bool{}
	for _, m := range rack.Machines() {
		distinct[m.Name()], distinct[m.MAC()], distinct[m.UUID()], distinct[m.Serial()] = true, true, true, true
	}
	assert.Len(t, distinct, 4*machines)
}

func TestBadConfigsNameTheirCause(t *testing.T) {
	t.Parallel()
	for cause, config := range map[string]Config{
		"-1 machines":           {Machines: -1},
		"do not fit":            {Machines: 10, FirstPort: 65530},
		"advertised host":       {Host: "0.0.0.0"},
		"negative":              {Lag: -1},
		`unknown quirk "bogus"`: {Quirks: []Quirk{"bogus"}},
		"exclude each other":    {Quirks: []Quirk{OnlySlotOne, OnlyUsbCdBoots}},
		"at most 20 bytes":      {Machines: 1, IPMI: true, Password: "123456789012345678901"},
	} {
		_, err := Start(config)
		assert.ErrorContains(t, err, cause)
	}
}

func TestBMCsServeTLS(t *testing.T) {
	t.Parallel()
	rack := newRack(t, Config{Machines: 1, TLS: true})
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM([]byte(rack.Certificate())))
	got, err := request(&tls.Config{RootCAs: roots}, http.MethodGet, rack.Machines()[0].Address()+"/redfish/v1/", nil)
	require.NoError(t, err)
	assert.Equal(t, sessionsPath, field[string](got.body, "Links", "Sessions", "@odata.id"))
}

func TestOriginServesWhatItDescribes(t *testing.T) {
	t.Parallel()
	rack := newRack(t, Config{})
	images := rack.Images()
	sums, err := request(nil, http.MethodGet, images.Checksums.URL, nil)
	require.NoError(t, err)
	for _, file := range []File{images.Kernel, images.Ramdisk, images.Bootloader, images.Disk, images.LiveISO} {
		_, err := request(nil, http.MethodHead, file.URL, nil)
		require.NoError(t, err)
		got, err := request(nil, http.MethodGet, file.URL, nil)
		require.NoError(t, err)
		assert.Equal(t, file.SHA256, sha256Hex([]byte(got.text)))
		assert.Contains(t, sums.text, file.SHA256+"  "+file.Name+"\n")
		assert.Equal(t, 1, rack.Downloads(file))
	}
	assert.Equal(t, images.Checksums.SHA256, newRack(t, Config{}).Images().Checksums.SHA256)
}

func TestSessionsAndPasswords(t *testing.T) {
	t.Parallel()
	b := newBench(t, Config{}, MachineConfig{})
	with := func(session answer) answer {
		return b.call(http.MethodGet, systemPath, nil, "X-Auth-Token", session.header.Get("X-Auth-Token"))
	}
	b.refuses(b.call(http.MethodGet, systemPath, nil, "Authorization", ""), http.StatusUnauthorized, "NoValidSession")
	first, second := b.login(), b.login()
	b.accepts(b.call(http.MethodDelete, first.header.Get("Location"), nil))
	b.refuses(with(first), http.StatusUnauthorized, "NoValidSession")
	b.accepts(with(second))
	assert.Equal(t, 1, b.Snapshot().OpenSessions)

	b.RestartBMC()
	b.refuses(with(second), http.StatusUnauthorized, "NoValidSession")
	b.SetPassword("new")
	b.refuses(b.login(), http.StatusUnauthorized, "NoValidSession")
	assert.Equal(t, "new", b.DriverInfo()["redfish_password"])
	assert.Equal(t, Counts{BMCRequests: 8, Logins: 2, FailedLogins: 1}, b.Snapshot().Counts)
}

func TestBMCFaultsLastUntilHealed(t *testing.T) {
	t.Parallel()
	b := newBench(t, Config{}, MachineConfig{})
	b.fault(Faults{BMCError: "flash is worn out"})
	b.refuses(b.read(rootPath), http.StatusInternalServerError, "flash is worn out")

	b.fault(Faults{BMCRefusesConnections: true})
	// A child process that another test is starting keeps the port open until its exec.
	require.Eventually(t, func() bool {
		_, err := b.try(http.MethodGet, rootPath, nil)
		return errors.Is(err, syscall.ECONNREFUSED)
	}, time.Minute, 10*time.Millisecond)

	b.fault(Faults{BMCHangs: true})
	answered := make(chan answer, 1)
	go func() {
		got, _ := b.try(http.MethodPost, resetPath, object{"ResetType": resetOn})
		answered <- got
	}()
	assert.False(t, b.await(func(s Snapshot) bool { return s.BMCWrites == 1 }).PoweredOn)
	require.NoError(t, b.Heal())
	assert.Equal(t, http.StatusNoContent, (<-answered).status)
	assert.True(t, b.Snapshot().PoweredOn)
}

func TestABMCGetsItsPortBackFromAChildProcess(t *testing.T) {
	t.Parallel()
	b := newBench(t, Config{}, MachineConfig{})
	forked := make(chan struct{})
	go func() {
		defer close(forked)
		for range 50 {
			assert.NoError(t, exec.Command("true").Run())
		}
	}()
	defer func() { <-forked }()
	for {
		b.fault(Faults{BMCRefusesConnections: true})
		b.fault(Faults{})
		select {
		case <-forked:
			return
		default:
		}
	}
}

func TestCloseEndsHangingCalls(t *testing.T) {
	t.Parallel()
	b := newBench(t, Config{}, MachineConfig{})
	b.fault(Faults{BMCHangs: true})
	failed := make(chan error, 1)
	go func() {
		_, err := b.try(http.MethodGet, rootPath, nil)
		failed <- err
	}()
	b.await(func(s Snapshot) bool { return s.BMCRequests == 1 })
	b.rack.Close()
	assert.Error(t, <-failed)
}

func TestInterceptorDropsARequestOrItsAnswer(t *testing.T) {
	t.Parallel()
	for _, after := range []bool{false, true} {
		b := newBench(t, Config{}, MachineConfig{})
		b.Intercept(func(call Call) Verdict {
			if call.After == after && call.Path == resetPath && call.Command == resetOn {
				return Drop
			}
			return Proceed
		})
		_, err := b.try(http.MethodPost, resetPath, object{"ResetType": resetOn})
		assert.Error(t, err)
		assert.Equal(t, after, b.Snapshot().PoweredOn)
	}
}

func TestPowerCommands(t *testing.T) {
	t.Parallel()
	b := newBench(t, Config{}, MachineConfig{PoweredOn: true, Disks: installed()})
	b.awaitRunning(RunningDisk)
	b.refuses(b.sendReset("Sideways"), http.StatusBadRequest, "ActionParameterValueNotInList")
	b.accepts(b.sendReset(resetNMI))
	b.fault(Faults{IgnoresSoftOff: true})
	b.accepts(b.sendReset(resetShutdown))
	assert.Equal(t, "On", b.read(systemPath).body["PowerState"])
	require.NoError(t, b.Heal())
	b.accepts(b.sendReset(resetShutdown))
	assert.Equal(t, "Off", b.read(systemPath).body["PowerState"])
	assert.Equal(t, RunningNothing, b.Snapshot().Running)
	b.PressPowerButton()
	got := b.awaitRunning(RunningDisk)
	assert.Equal(t, []int{2, 3, 1}, []int{got.Boots, got.Resets, got.NMIs})
}

func BenchmarkRackOf5000(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		rack, err := Start(Config{Machines: 5000})
		require.NoError(b, err)
		rack.Close()
	}
}

func TestMachinesOnASharedPortAnswerEachAtItsAddress(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has all of 127.0.0.0/8")
	}
	rack := newRack(t, Config{Machines: 300, SharedPort: true})
	login := "Basic " + base64.StdEncoding.EncodeToString([]byte("admin:password"))
	for _, m := range []*Machine{rack.Machines()[0], rack.Machines()[255]} {
		_, err := request(nil, http.MethodGet, m.Address()+systemPath, nil, "Authorization", login)
		require.NoError(t, err)
		assert.Equal(t, 1, m.Snapshot().BMCRequests)
	}
	_, err := request(nil, http.MethodGet, rack.url(false, rack.shared.port)+rootPath, nil)
	require.Error(t, err, "no machine has that address")

	beyond := Machine{bmcPlace: bmcPlace{ordinal: 1<<16 + 1}}
	assert.NotEqual(t, rack.Machines()[0].MAC(), beyond.MAC())
	assert.ErrorIs(t, rack.Machines()[0].SetFaults(Faults{BMCRefusesConnections: true}), errSharedPort)
}
