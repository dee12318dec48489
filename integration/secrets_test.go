package integration

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
)

func htpasswdLine(t testing.TB, user, password string) string {
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	require.NoError(t, err)
	return user + ":" + string(hash)
}

// newGuardedSite has the users admin, as whom its client calls, and viewer, who is read-only.
func newGuardedSite(t *testing.T, flags ...string) *site {
	password := planted("ApiPassword")
	users := htpasswdLine(t, "admin", password) + "\n" + htpasswdLine(t, "viewer", password)
	s := newSite(t, dbtest.URL(t), sim.Config{},
		append([]string{"--htpasswd-file", writeFile(t, users), "--read-only-users", "viewer"}, flags...)...)
	s.user, s.password = "admin", password
	return s
}

// freeForm is for a field that takes any object.
func freeForm(name string) object {
	return object{
		"api_key": planted(name + "Key"), "credentials": object{"of": []any{planted(name + "Nested")}},
		"list":  []any{object{"password": planted(name + "Listed")}, signed("https://a.test/b", name)},
		"s3":    "https://b.s3.test/a?AWSAccessKeyId=" + planted(name+"S3") + "&Signature=" + planted(name+"S3"),
		"swift": "https://s.test/v1/a?temp_url_sig=" + planted(name+"Swift") + "&temp_url_expires=1",
		"azure": "https://a.test/c/a?sv=2024&sig=" + planted(name+"Azure"),
		"gcs":   "https://g.test/a?X-Goog-Signature=" + planted(name+"GCS"),
		"any":   "https://a.test/a?t=" + planted(name+"Any"),
		"user":  "https://" + planted(name+"User") + "@a.test/a",
		"typed": "https://user:" + awkward(name+"Typed") + "@a.test/a",
	}
}

func kernelLine(name string) string {
	return fmt.Sprintf(`quiet rootpwd=%s sshkey="ssh-rsa %s me" inst.ks=%s vncpassword=%s`, planted(name+"Root"),
		planted(name+"SSH"), signed("http://a.test/ks", name), planted(name+"VNC"))
}

func with(base, more object) object {
	maps.Copy(base, more)
	return base
}

func (s *sweep) rollOutTheRunbook() {
	s.create("rolled", "nodes", object{"driver": "fake-hardware", "name": "rolled", "extra": freeForm("Rolled")})
	rolled := &host{site: s.site, uuid: "rolled"}
	rolled.run("manage", "manageable")
	rolled.request(204, "PUT", "/traits/CUSTOM_B", nil)
	var started rolloutAnswer
	s.insist(201, "POST", "/unironic/rollouts", object{"select": "rolled", "runbook": "CUSTOM_B", "one_per": "extra.s3"}).
		into(&started)
	s.parameters["rollouts"] = []string{started.UUID}
}

func (s *sweep) create(parameter, path string, body object) {
	s.t.Helper()
	var created struct{ UUID string }
	s.insist(201, "POST", "/v1/"+path, body).into(&created)
	s.parameters[parameter] = append(s.parameters[parameter], created.UUID)
}

func (s *sweep) plantInResources(h *host) {
	s.create("chassis", "chassis", object{"extra": freeForm("Chassis")})
	s.create("ports", "ports", object{"node_uuid": h.uuid, "address": h.MAC(), "extra": freeForm("Port")})
	s.create("portgroups", "portgroups",
		object{"node_uuid": h.uuid, "extra": freeForm("Group"), "properties": freeForm("Bond")})
	s.parameters["portgroup"] = s.parameters["portgroups"]
	s.create("connectors", "volume/connectors",
		object{"node_uuid": h.uuid, "type": "iqn", "connector_id": "iqn.a", "extra": freeForm("Connector")})
	s.create("targets", "volume/targets", object{
		"node_uuid": h.uuid, "volume_type": "iscsi", "volume_id": "a", "boot_index": 1, "extra": freeForm("Target"),
		"properties": with(freeForm("Volume"), object{"auth_password": planted("CHAP")}),
	})
	s.create("allocations", "allocations", object{"resource_class": "none", "extra": freeForm("Allocation")})
	s.create("deploy_templates", "deploy_templates", object{
		"name": "CUSTOM_A", "extra": freeForm("Template"),
		"steps": []object{with(task("deploy", "inject_files", with(freeForm("TemplateStep"), object{
			"files": []object{{"path": "/etc/a", "content": planted("File")}},
		})), object{"priority": 50})},
	})
	s.create("runbooks", "runbooks", object{
		"name": "CUSTOM_B", "extra": freeForm("Runbook"), "steps": []object{
			with(setupPassword("Runbook"), object{"order": 1}),
			with(firmwareUpdate(object{"component": "bmc", "url": signed("http://a.test/f", "Runbook")}), object{"order": 2}),
		},
	})
	s.create("inspection_rules", "inspection_rules", object{
		"conditions": []object{{"op": "!eq", "args": []any{"{node.driver_info[redfish_password]}", planted("Compared")}}},
		"actions": []object{
			{"op": "set-attribute", "args": []any{"/driver_info/ipmi_password", planted("RuleList")}},
			{"op": "set-attribute", "args": object{"path": "/extra/token", "value": planted("RuleObject")}},
			{"op": "set-attribute", "args": []any{"/extra/url", signed("http://a.test/a", "Rule")}},
		},
	})
	s.create("inspection_rules", "inspection_rules", object{"sensitive": true, "actions": []object{
		{"op": "set-attribute", "args": []any{"/properties/copy", "{node.driver_info[redfish_password]}"}},
	}})
}

func setupPassword(name string) object {
	return task("bios", "apply_configuration",
		object{"settings": []object{{"name": "SetupPassword", "value": planted(name + "BIOS")}}})
}

func (s *sweep) inspectWithSecrets(h *host) {
	h.fault(sim.Faults{AgentNeverStarts: true})
	h.ask("inspect")
	h.awaitState("inspect wait")
	h.awaitMachine(func(m sim.Snapshot) bool { return m.KernelLine != "" })
	answer := s.as("", s.url).expect(202, "POST", "/v1/continue_inspection?node_uuid="+h.uuid, object{
		"inventory": object{
			"interfaces": []object{{"name": "eth0", "mac_address": h.MAC()}}, "cpu": object{"architecture": "x86_64"},
			"disks": []object{{"name": "/dev/sda", "size": 1 << 40}}, "memory": object{"physical_mb": 4096},
			"boot": object{"cmdline": kernelLine("Inventory") + " ipa-agent-token=" + planted("InventoryToken")},
		},
		"extra": freeForm("Plugin"), "logs": base64.StdEncoding.EncodeToString([]byte(planted("AgentLog"))),
	})
	s.search("the answer to an inventory", string(answer.body))
	h.settle("manageable")
	require.NoError(s.t, h.Heal())
}

// failAtTheBMC has the BMC repeat what it was sent, in a plan and in requests that a client waits for.
func (s *sweep) failAtTheBMC(h *host, bmc *echoingBMC, password string) {
	bmc.say(func(r *http.Request, body string) string {
		if r.Method == http.MethodGet || strings.Contains(r.URL.Path, "Sessions") {
			return ""
		}
		return body + " " + r.Header.Get("X-Auth-Token")
	})
	refusal := h.insist(400, "POST", h.path("/vendor_passthru/create_subscription"), object{
		"Destination": signed("https://a.test/hook", "Destination"),
		"HttpHeaders": []object{{"X-Anything": planted("Header")}},
	}).fault()
	assert.Contains(s.t, refusal, "Echo")
	s.search("a refused subscription", refusal)
	assert.Contains(s.t, h.cleanWithoutAgent("clean failed", setupPassword("Clean")).LastError, "Echo")
	h.request(202, "DELETE", "/maintenance", nil)
	h.run("manage", "manageable")

	// An error quotes only so much, so each form gets a request of its own.
	login := base64.StdEncoding.EncodeToString([]byte("someone:" + password))
	for _, words := range []string{echoes(password), "Basic " + login, echoes(signed("http://a.test/a", "Image"))} {
		bmc.say(func(*http.Request, string) string { return words })
		assert.Contains(s.t, h.power("power on").LastError, "Echo")
	}
}

// garbledServer answers with the request's own first line, which is no HTTP.
func garbledServer(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, password, _ := r.BasicAuth()
			fmt.Fprintf(conn, "Echo,%s,%s\r\n\r\n", password, r.URL.Query().Get("X-Amz-Signature"))
			_ = conn.Close()
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestPlantedSecretsReachNoReaderAndNoLog(t *testing.T) {
	t.Parallel()
	inspector, metrics := freeAddress(t), freeAddress(t)
	s := &sweep{
		site: newGuardedSite(t, "--log-level", "debug", "--inspector-listen", inspector, "--metrics-listen", metrics,
			"--bmc-retry-time", "1s", "--kernel-params", kernelLine("Flag"), "--record-consoles"),
		inspectorURL: "http://" + inspector, metricsURL: "http://" + metrics, answered: map[string]bool{},
		parameters: map[string][]string{
			"driver": {"redfish"}, "method": {"get_all_subscriptions"}, "setting": {"SetupPassword"},
			"file": {"main.js"}, "agent-logs": {"1"}, "recordings": {"1", "2", "3"}, "conductors": {"c"},
		},
	}
	service := s.serve("--conductor-name", "c", "--deploy-kernel", signed(s.images.Kernel.URL, "FlagKernel")).start()

	password, image := awkward("BMC"), signed(s.images.Disk.URL, "Image")
	const step = "install"
	machine, err := s.rack.Add(sim.MachineConfig{SSHConsole: sim.OpenBMCSSH, Agent: sim.AgentConfig{Steps: []sim.Step{{
		Kind: sim.DeployStep, Name: step, Priority: 70,
		Failure: "Echo " + echoes(planted("ImageSignature")) + " " + planted("PullSecret") + " " + planted("NodeRoot") +
			" " + planted("StepKey") + " {'user_data': '" + planted("UserData") + "'} " + image,
	}}}})
	require.NoError(t, err)
	machine.SetPassword(password)
	bmc := newEchoingBMC(t, machine.Address())
	h := s.enrol(machine, object{
		"driver_info": with(with(freeForm("Driver"), machine.DriverInfo()), object{
			"redfish_address": bmc.url, "bootloader": signed(s.images.Bootloader.URL, "Loader"),
			"kernel_append_params": "%default% " + kernelLine("Node"), "image_pull_secret": "me:" + planted("PullSecret"),
		}),
		"inspect_interface": "agent", "automated_clean": false,
		"extra": freeForm("Extra"), "properties": freeForm("Properties"),
		"description": "see " + signed("https://a.test/wiki", "Description") + ", or log in with " + password,
		"network_data": object{
			"links": []object{}, "networks": []object{},
			"services": []object{{"type": "dns", "address": "192.0.2.1", "psk": planted("Network")}},
		},
	})
	s.plantInResources(h)
	h.run("manage", "manageable")
	s.inspectWithSecrets(h)
	s.failAtTheBMC(h, bmc, password)
	bmc.says.Store(nil)
	h.run("provide", "available")

	// A node that never was valid, whose mistakes are quoted back.
	var broken node
	s.insist(201, "POST", "/v1/nodes", object{
		"driver": "redfish", "chassis_uuid": s.parameters["chassis"][0], "parent_node": h.uuid,
		"driver_info": object{
			"redfish_address": "https://root:" + awkward("Address") + "@127.0.0.1:1", "deploy_ramdisk": "a",
			"deploy_kernel": signed("ftp://a.test/k", "Scheme"), "image_http_proxy": "me:" + planted("Proxy") + "@a.test:x",
		},
		"instance_info": object{"image_source": "htp://u:" + awkward("Typo") + "@a.test/a", "configdrive": planted("Inline")},
	}).into(&broken)
	s.rollOutTheRunbook()
	var lights struct{ Indicators []struct{ Name string } }
	h.insist(200, "GET", h.path("/management/indicators"), nil).into(&lights)
	s.parameters["indicator"] = []string{lights.Indicators[0].Name}
	var listed struct{ History []struct{ UUID string } }
	h.expect(200, "GET", h.path("/history?sort_dir=desc"), nil).into(&listed)
	s.parameters["node"], s.parameters["history"] = []string{h.uuid, broken.UUID}, []string{listed.History[0].UUID}

	instance := with(freeForm("Instance"), object{
		"image_source": image, "image_checksum": signed(garbledServer(t)+"/SUMS", "Sums"), "image_disk_format": "raw",
		"image_download_source": "http", "root_device": object{"name": "/dev/sda"},
		"ramdisk_kernel_arguments": kernelLine("Ramdisk"),
	})
	h.set(object{"/instance_info": instance})
	assert.Contains(t, h.run("active", "deploy failed").LastError, "Echo")

	h.set(object{"/instance_info/image_checksum": s.images.Disk.SHA256})
	h.fault(sim.Faults{HangingStep: step})
	h.ask("active", object{
		"configdrive":  object{"user_data": planted("UserData")},
		"deploy_steps": []object{with(task("deploy", step, freeForm("Step")), object{"priority": 70})},
	})
	booted := h.awaitMachine(func(m sim.Snapshot) bool { return strings.HasSuffix(strings.Join(m.Steps, " "), step) })
	s.unmarked = []string{
		regexp.MustCompile(`ipa-agent-token=(\S+)`).FindStringSubmatch(booted.KernelLine)[1],
		regexp.MustCompile(`/media/(\w+)/`).FindStringSubmatch(booted.CD)[1],
	}
	assert.Contains(t, booted.KernelLine, planted("FlagRoot"), "the machine itself gets the real values")
	h.awaitConsoleOpen()
	h.PrintSerial(booted.KernelLine + "\r\n" + booted.CD + " " + password + " " + planted("PullSecret") + "\r\nEcho.\r\n")
	h.awaitRecorded("Echo.")
	s.search("a writer's recording", string(s.expect(200, "GET", h.recorded().Console.Path+"?raw=true", nil).body))
	h.PrintSerial(planted("OnlyTheMachineKnows") + "\r\n") // No reader may see any of a console.
	h.awaitRecorded(planted("OnlyTheMachineKnows"))
	s.readEverything()
	s.readBootServer(h)
	var lookup struct {
		Node struct {
			Instance object `json:"instance_info"`
		}
	}
	s.as("", s.url).expect(200, "GET", "/v1/lookup?node_uuid="+h.uuid, nil).into(&lookup)
	assert.Equal(t, instance["root_device"], lookup.Node.Instance["root_device"])
	assert.Len(t, lookup.Node.Instance, len(instance)+3, "all the keys, the config drive, image_type and image_url")

	require.NoError(t, h.Heal())
	assert.Contains(t, h.settle("deploy failed").LastError, "Echo")
	h.request(204, "POST", "/vmedia", object{"device_type": "cdrom", "image_url": signed(s.images.LiveISO.URL, "Media")})
	h.awaitMachine(func(m sim.Snapshot) bool { return strings.Contains(m.CD, planted("MediaSignature")) })
	h.await(node.settled)
	h.request(202, "PUT", "/maintenance", object{"reason": "tried " + password + " at " + signed("http://a.test", "Reason")})
	bmc.tokens.Range(func(token, _ any) bool { s.unmarked = append(s.unmarked, token.(string)); return true })
	s.search("the stored history", s.storedMessages())

	s.storeAsTheFirstRelease(h, "old words: "+echoes(password)+" "+signed("http://a.test/a", "Old"))
	s.readEverything()
	s.readEventStream("old words")
	for _, path := range []string{h.path("/history/detail"), h.path("/states"), "/unironic/history?node=" + h.uuid} {
		s.search("a writer's "+path, string(s.expect(200, "GET", path, nil).body))
	}
	service.stop()
	s.search("the log", service.output.String())

	var silent []string
	for route, answered := range s.answered {
		if !answered {
			silent = append(silent, route)
		}
	}
	// A route that never answers is not searched. These refuse read-only users, need Keystone, or have nothing
	// for these nodes.
	assert.ElementsMatch(t, []string{
		"/v1/nodes/{node}/vendor_passthru", "/v1/nodes/{node}/vendor_passthru/{method}",
		"/v1/drivers/{driver}/vendor_passthru", "/v1/drivers/{driver}/vendor_passthru/{method}",
		"/unironic/nodes/{node}/agent-logs/{id}", "/v1/nodes/{node}/allocation", "boot server",
		"/unironic/nodes/{node}/console", "/unironic/nodes/{node}/recordings/{id}",
		"/unironic/login", "/unironic/login/{file}",
	}, silent)
}

// storedMessages returns what the service has written into the columns that are not encrypted.
func (s *sweep) storedMessages() (text string) {
	conn, err := pgx.Connect(s.t.Context(), s.databaseURL)
	require.NoError(s.t, err)
	defer conn.Close(s.t.Context())
	require.NoError(s.t, conn.QueryRow(s.t.Context(), `SELECT concat(
		(SELECT string_agg(h::text, ' ') FROM node_history h), (SELECT string_agg(r::text, ' ') FROM plan_runs r),
		(SELECT string_agg(concat(c, trouble, encode(r.content, 'escape')), ' ') FROM consoles c, console_recordings r),
		(SELECT string_agg(concat(last_error, state_cause, maintenance_cause, deploy_step), ' ') FROM nodes))`).Scan(&text))
	return text
}

// storeAsTheFirstRelease writes a failure's words without redacting them.
func (s *sweep) storeAsTheFirstRelease(h *host, words string) {
	s.sql(fmt.Sprintf(`
		UPDATE nodes SET last_error = $w$%[1]s$w$,
			state_cause = state_cause::jsonb || jsonb_build_object('text', $w$%[1]s$w$::text) WHERE uuid = '%[2]s';
		UPDATE node_history SET summary = $w$%[1]s$w$,
			reason = reason::jsonb || jsonb_build_object('text', $w$%[1]s$w$::text, 'severity', 'ERROR')
		WHERE id = (SELECT max(id) FROM node_history WHERE node_uuid = '%[2]s')`, words, h.uuid))
}

func TestAWriterReadsWhatItWroteAndMayWriteItBack(t *testing.T) {
	t.Parallel()
	s := newGuardedSite(t)
	s.serve().start()
	machine, err := s.rack.Add(sim.MachineConfig{})
	require.NoError(t, err)
	machine.SetPassword("admin")
	kernel, iso := signed(s.images.Kernel.URL, "Kernel"), signed(s.images.LiveISO.URL, "ISO")
	h := s.enrol(machine, object{
		"driver_info": with(machine.DriverInfo(), object{
			"deploy_kernel": kernel, "kernel_append_params": "rootpwd=a1 vncpassword=b2",
		}),
		"instance_info": object{"boot_iso": iso, "image_source": iso},
	})
	read := func(user string) (shown struct {
		Driver   object `json:"driver_info"`
		Instance object `json:"instance_info"`
	}) {
		(&sweep{site: s}).as(user, s.url).expect(200, "GET", h.path(""), nil).into(&shown)
		return shown
	}
	written := read("admin")
	assert.Equal(t, object{"boot_iso": iso, "image_source": iso}, written.Instance)
	assert.Subset(t, written.Driver, object{
		"deploy_kernel": kernel, "kernel_append_params": "rootpwd=a1 vncpassword=******", "redfish_password": "******",
	})

	for _, user := range []string{"admin", "viewer"} {
		shown := read(user)
		h.set(object{"/driver_info": shown.Driver, "/instance_info": shown.Instance})
		assert.Equal(t, written, read("admin"), "after writing back what %s read", user)
	}
	assert.Contains(t, h.expect(400, "PATCH", h.path(""), []object{
		{"op": "add", "path": "/driver_info/kernel_append_params", "value": "other_password=******"},
	}).fault(), "in place of a secret")
	h.run("manage", "manageable")
	assert.Zero(t, h.Snapshot().FailedLogins)
	assert.Contains(t, string(h.expect(200, "GET", h.path("/history"), nil).body), "user admin through",
		"a password that is also a word garbles nothing")
}

func TestARefusedStartShowsNoSecret(t *testing.T) {
	t.Parallel()
	good := htpasswdLine(t, "admin", "a")
	_, closedPort, err := net.SplitHostPort(freeAddress(t))
	require.NoError(t, err)
	for cause, flags := range map[string][]string{
		"line 2":       {"--htpasswd-file", writeFile(t, good+"\r\nviewer:"+planted("Plain")+"\r\n")},
		"line 3":       {"--htpasswd-file", writeFile(t, good+"\n\n"+strings.Repeat(planted("Long"), 10000)+"\n"+good)},
		"line 1":       {"--htpasswd-file", writeFile(t, good+" "+htpasswdLine(t, "viewer", "b"))},
		"no users":     {"--htpasswd-file", writeFile(t, "# "+good)},
		"a directory":  {"--htpasswd-file", t.TempDir()},
		"larger than":  {"--secret-key-file", "/dev/zero"},
		"database URL": {"--database-url", "postgres://me:" + awkward("Database") + "@127.0.0.1:" + closedPort + "/a"},
		"invalid":      {"--log-level", signed("http://a.test/a", "Misplaced")},
	} {
		said := newSite(t, dbtest.URL(t), sim.Config{}, flags...).serve().refusal()
		assert.Contains(t, said, cause)
		assert.NotContains(t, said, marker)
	}
}
