package sim

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha512"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const testToken = "0123456789012345678901234567890123456789abc"

func bareNode() object {
	return object{"uuid": "node-1", "instance_info": object{}, "properties": object{}}
}

// ramdisk is a machine beside a minimal Ironic API, which refuses the first lookup and hands out its token once.
type ramdisk struct {
	bench
	apiURL    string
	beats     chan object
	tokenGone atomic.Bool

	url   string
	trust *tls.Config
}

func newRamdisk(t *testing.T, machine MachineConfig) *ramdisk {
	t.Helper()
	r := &ramdisk{bench: newBench(t, Config{Heartbeat: time.Hour}, machine), beats: make(chan object, 100)}
	var asked atomic.Bool
	api := http.NewServeMux()
	api.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"default_version": {"version": "1.115"}}`)
	})
	api.HandleFunc("GET /v1/lookup", func(w http.ResponseWriter, request *http.Request) {
		assert.Equal(t, "1.62", request.Header.Get("X-OpenStack-Ironic-API-Version"))
		assert.Equal(t, r.MAC(), request.URL.Query().Get("addresses"))
		if !asked.Swap(true) {
			w.WriteHeader(http.StatusConflict)
			return
		}
		token := testToken
		if r.tokenGone.Swap(true) {
			token = maskedToken
		}
		assert.NoError(t, json.NewEncoder(w).Encode(object{
			"node": bareNode(), "config": object{"heartbeat_timeout": 300, "agent_token": token},
		}))
	})
	api.HandleFunc("POST /v1/heartbeat/node-1", func(w http.ResponseWriter, request *http.Request) {
		assert.Equal(t, "1.68", request.Header.Get("X-OpenStack-Ironic-API-Version"))
		r.beats <- decodeObject(request.Body)
		w.WriteHeader(http.StatusAccepted)
	})
	server := httptest.NewServer(api)
	t.Cleanup(func() { r.rack.Close(); server.Close() })
	r.apiURL = server.URL
	return r
}

func runningAgent(t *testing.T, machine MachineConfig) *ramdisk {
	t.Helper()
	r := newRamdisk(t, machine)
	r.bootISO(r.rack.AgentISO(r.apiURL).URL)
	r.nextBeat()
	return r
}

func (r *ramdisk) nextBeat() {
	r.t.Helper()
	select {
	case beat := <-r.beats:
		require.Equal(r.t, testToken, beat["agent_token"])
		r.url, r.trust = field[string](beat, "callback_url"), &tls.Config{RootCAs: x509.NewCertPool()}
		r.trust.RootCAs.AppendCertsFromPEM([]byte(field[string](beat, "agent_verify_ca")))
	case <-time.After(waitTimeout):
		require.Failf(r.t, "no heartbeat", "%+v", r.Snapshot())
	}
}

func (r *ramdisk) ask(method, query string, body any) answer {
	r.t.Helper()
	got, err := request(r.trust, method, r.url+commandsPath+"?"+query+"&agent_token="+testToken, body)
	require.NoError(r.t, err)
	return got
}

func (r *ramdisk) run(name string, params object) answer {
	return r.ask(http.MethodPost, "wait=true", object{"name": name, "params": params})
}

func stepParams(name string, args, node object) object {
	return object{"step": object{"step": name, "args": args}, "node": node, "ports": []any{}}
}

func (r *ramdisk) ends(got answer, status, words string) {
	r.t.Helper()
	require.Equal(r.t, status, got.body["command_status"], got.text)
	require.Contains(r.t, got.text, words)
}

func packConfigDrive(t *testing.T, iso []byte) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(iso)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return base64.StdEncoding.EncodeToString(packed.Bytes())
}

func TestAgentCleansAndDeploys(t *testing.T) {
	t.Parallel()
	r := runningAgent(t, MachineConfig{Disks: installed()})
	assert.True(t, strings.HasPrefix(r.url, "https://"))
	steps := r.run("clean.get_clean_steps", object{"node": bareNode(), "ports": []any{}})
	r.ends(steps, statusSucceeded, `"priority":99`)
	erase := stepParams("erase_devices_metadata", nil, bareNode())
	erase["clean_version"] = field[object](steps.body, "command_result", "hardware_manager_version")
	r.ends(r.run("clean.execute_clean_step", erase), statusSucceeded, `"clean_step"`)
	r.nextBeat() // forced, since the regular one is an hour away
	assert.Zero(t, r.Snapshot().Installed)

	images := r.rack.Images()
	r.ends(r.run("deploy.execute_deploy_step", stepParams(writeImageStep, object{
		"image_info": object{"id": "disk", "urls": []string{images.Disk.URL}, "checksum": images.Checksums.URL},
		"configdrive": packConfigDrive(t,
			writeISO("config-2", map[string][]byte{"openstack/latest/user_data": []byte("hello")}, nil)),
	}, bareNode())), statusSucceeded, "written to device /dev/sda")
	r.ends(r.run("standby.get_partition_uuids", object{}), statusSucceeded, "root uuid")
	r.ends(r.run("image.install_bootloader", object{"root_uuid": nil, "target_boot_mode": "uefi"}), statusSucceeded, "")
	r.ends(r.run("log.collect_system_logs", object{}), statusSucceeded, `"system_logs":"H4sI`)
	r.ends(r.run("standby.sync", object{}), statusSucceeded, "")
	_, _ = request(r.trust, http.MethodPost, r.url+commandsPath+"?agent_token="+testToken, object{
		"name": "standby.power_off", "params": object{},
	})
	r.await(func(s Snapshot) bool { return !s.PoweredOn })

	r.accepts(r.sendReset(resetOn))
	got := r.awaitRunning(RunningDisk)
	assert.Equal(t, DiskContents{
		Name: "/dev/sda", ImageSHA256: images.Disk.SHA256, Bootloader: true,
		ConfigDrive: map[string]string{"openstack/latest/user_data": "hello"},
	}, got.Installed)
	assert.Equal(t, []string{"clean.erase_devices_metadata", "deploy.write_image"}, got.Steps)
	assert.Equal(t, []int{1, 1}, []int{got.Erases, got.ImageWrites})
}

func TestWriteImage(t *testing.T) {
	t.Parallel()
	r := runningAgent(t, MachineConfig{Disks: []Disk{
		{Name: "/dev/sda", SizeGiB: 900}, {Name: "/dev/sdb", SizeGiB: 2}, {Name: "/dev/sdc", SizeGiB: 200},
	}})
	content := []byte("image")
	image, long := r.rack.Publish("small.raw", content), fmt.Sprintf("%x", sha512.Sum512(content))
	drive := r.rack.Publish("drive", writeISO("config-2", map[string][]byte{"a.b": {1}}, nil))
	for _, test := range []struct {
		info, hints      object
		url, configDrive string
		status, words    string
	}{
		{info: object{"checksum": image.SHA256}, status: statusSucceeded, words: "device /dev/sdc"},
		{info: object{"checksum": long}, hints: object{"size": "> 500"}, status: statusSucceeded, words: "device /dev/sda"},
		{info: object{"checksum": "wrong", "os_hash_algo": "sha512", "os_hash_value": long}, configDrive: drive.URL, status: statusSucceeded},
		{info: object{"checksum": long}, hints: object{"name": "/dev/sdz"}, status: statusFailed, words: "DeviceNotFound"},
		{info: object{"checksum": strings.ToUpper(long)}, status: statusFailed, words: "ImageChecksumError"},
		{info: object{"checksum": drive.SHA256}, status: statusFailed, words: "verification checksum: " + image.SHA256},
		{info: object{"checksum": r.rack.Images().Checksums.URL}, status: statusFailed, words: "does not contain name small.raw"},
		{info: object{}, status: statusFailed, words: "checksum is not available"},
		{info: object{"checksum": long}, url: image.URL + ".gone", status: statusFailed, words: "status code 404"},
		{info: object{"checksum": long}, configDrive: "not base64!", status: statusFailed, words: "not base64 encoded"},
	} {
		test.info["id"], test.info["urls"] = "small", []string{cmp.Or(test.url, image.URL)}
		node := bareNode()
		node["properties"] = object{"root_device": test.hints}
		args := object{"image_info": test.info, "configdrive": test.configDrive}
		r.ends(r.run("deploy.execute_deploy_step", stepParams(writeImageStep, args, node)), test.status, test.words)
		if test.configDrive == drive.URL {
			assert.Equal(t, map[string]string{"a.b": "\x01"}, r.Snapshot().Disks[2].ConfigDrive)
		}
	}
	assert.Empty(t, r.Snapshot().Disks[1].ImageSHA256)
}

func TestCommandAPIRefusals(t *testing.T) {
	t.Parallel()
	r := runningAgent(t, MachineConfig{Agent: AgentConfig{PlainHTTP: true}})
	assert.True(t, strings.HasPrefix(r.url, "http://"))
	r.refuses(r.ask(http.MethodGet, "agent_token=wrong", nil), http.StatusUnauthorized, "Token invalid")
	r.refuses(r.ask(http.MethodPost, "", object{"name": "standby.sync"}), http.StatusBadRequest, "params")
	r.refuses(r.run("standby.dance", object{}), http.StatusBadRequest, "Unknown command")
	r.refuses(r.run("dance.now", object{}), http.StatusNotFound, "Extension")

	r.fault(Faults{HangingStep: "erase_devices"})
	hanging := object{"name": "clean.execute_clean_step", "params": stepParams("erase_devices", nil, bareNode())}
	r.ends(r.ask(http.MethodPost, "wait=false", hanging), statusRunning, "")
	r.refuses(r.run("standby.sync", object{}), http.StatusConflict, "Agent is busy")
	require.NoError(t, r.Heal())
	r.nextBeat()
	assert.Contains(t, r.ask(http.MethodGet, "", nil).text, statusSucceeded)

	r.refuses(r.run("standby.sync", object{"extra": 1}), http.StatusInternalServerError, "not JSON serializable")
	r.refuses(r.ask(http.MethodGet, "", nil), http.StatusInternalServerError, "not JSON serializable")
}

func TestExtraSteps(t *testing.T) {
	t.Parallel()
	config := AgentConfig{Steps: []Step{
		{Kind: ServiceStep, Name: "flash", Priority: 42, RebootRequested: true},
		{Kind: ServiceStep, Name: "burn", Failure: "too hot"},
	}}
	r := runningAgent(t, MachineConfig{Agent: config})
	var calls atomic.Int32
	r.Intercept(func(call Call) Verdict {
		if call.Agent && call.Command == "service.execute_service_step" && call.Step == "burn" {
			calls.Add(1)
		}
		return Proceed
	})
	execute := func(name string) answer {
		params := stepParams(name, nil, bareNode())
		params["service_version"] = object{"generic_hardware_manager": "1.2"}
		return r.run("service.execute_service_step", params)
	}
	r.ends(r.run("service.get_service_steps", object{"node": bareNode(), "ports": nil}), statusSucceeded,
		`"priority":42,"reboot_requested":true`)
	r.ends(execute("flash"), statusSucceeded, "service_step")
	r.ends(execute("burn"), statusFailed, "too hot")
	r.ends(execute("unknown"), statusFailed, "Could not find method")
	r.fault(Faults{FailingStep: "flash"})
	r.ends(execute("flash"), statusFailed, "input/output error")
	config.ManagerVersion = "2.0"
	r.SetAgent(config)
	r.ends(execute("flash"), statusVersionMismatch, "2.0")
	assert.EqualValues(t, 2, calls.Load())
}

func TestEachBootHasANewAgent(t *testing.T) {
	t.Parallel()
	r := newRamdisk(t, MachineConfig{})
	r.tokenGone.Store(true)
	r.bootISO(r.rack.Publish("node.iso",
		bootableISO("NODE", "ipa-api-url="+r.apiURL+" ipa-agent-token="+testToken)).URL)
	r.nextBeat()
	r.ends(r.run("standby.sync", object{}), statusSucceeded, "")
	oldURL, oldTrust := r.url, r.trust

	r.bootOnce(targetCD)
	r.nextBeat()
	assert.NotEqual(t, oldURL, r.url)
	assert.JSONEq(t, `{"commands": []}`, r.ask(http.MethodGet, "", nil).text)
	_, err := request(oldTrust, http.MethodGet, oldURL+"/v1/status", nil)
	assert.Error(t, err)
}

func TestAnAgentThatMissedItsTokenDoesNotServe(t *testing.T) {
	t.Parallel()
	r := newRamdisk(t, MachineConfig{})
	r.tokenGone.Store(true)
	r.bootISO(r.rack.AgentISO(r.apiURL).URL)
	r.await(func(s Snapshot) bool { return strings.Contains(s.AgentError, "handed out already") })
	r.rack.Close()
	assert.Empty(t, r.beats)
	assert.Empty(t, r.Snapshot().AgentURL)
}

func TestAgentNeverStarts(t *testing.T) {
	t.Parallel()
	r := newRamdisk(t, MachineConfig{})
	r.fault(Faults{AgentNeverStarts: true})
	r.bootISO(r.rack.AgentISO(r.apiURL).URL)
	assert.Equal(t, RunningNothing, r.await(func(s Snapshot) bool { return s.RamdiskSHA256 != "" }).Running)
}

func TestForcedBeatsCanBeDropped(t *testing.T) {
	t.Parallel()
	b := newBench(t, Config{}, MachineConfig{Agent: AgentConfig{DropForcedBeats: true}})
	a := &agent{machine: b.Machine, beatNow: make(chan struct{}, 1)}
	a.forceBeat()
	assert.Empty(t, a.beatNow)
	b.SetAgent(AgentConfig{})
	a.forceBeat()
	assert.Len(t, a.beatNow, 1)
}
