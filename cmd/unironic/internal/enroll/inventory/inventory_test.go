package inventory

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"unironic/cmd/unironic/internal/nodefile"
	"unironic/db/model"
)

func read(name, text string) (Inventory, error) {
	file, err := nodefile.Read(name, strings.NewReader(text))
	if err != nil {
		return Inventory{}, err
	}
	return Read(file)
}

// nodesOf returns each row's node as JSON, with its ports and any faults.
func nodesOf(t *testing.T, name, text string) string {
	t.Helper()
	inventory, err := read(name, text)
	require.NoError(t, err, name)
	var nodes []model.Object
	for _, row := range inventory.Rows {
		node := row.Node(row.Protocols()[0])
		if row.Ports != nil {
			node["ports"] = row.Ports
		}
		if row.Faults != nil {
			node["faults"] = row.Faults
		}
		nodes = append(nodes, node)
	}
	encoded, err := json.Marshal(nodes)
	require.NoError(t, err)
	return string(encoded)
}

func TestSheetsAsTheyAreSaved(t *testing.T) {
	const want = `[{"name": "n1", "driver": "redfish", "extra": {"rack": "Zürich 07"},
		"driver_info": {"redfish_address": "https://192.0.2.1", "redfish_username": "root", "redfish_password": "'0,1;\"2"},
		"ports": [{"address": "52:54:00:00:00:0a"}, {"address": "00:11:22:33:44:55"}]}]`
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(
		"Host name\tiDRAC\tUser\tPassword\tMAC 1\tMAC 2\tExtra.rack\r\n" +
			"n1\t192.0.2.1\troot\t\"'0,1;\"\"2\"\t5254.0000.000A\t001122334455\tZürich 07\r\n")
	require.NoError(t, err)
	const password = `"'0,1;""2"`
	for name, text := range map[string]string{
		"clean.csv": "name,bmc_address,username,password,mac,extra.rack\n" +
			"n1,192.0.2.1,root," + password + ",52:54:00:00:00:0a 00:11:22:33:44:55,Zürich 07\n",
		"unicode.txt": utf16,
		"excel.csv": "\ufeffsep=;\r\nRack 7;;\r\n;;\r\n#;Name;BMC IP;BMC User;BMC Password;MAC Addresses;extra.rack;# Notes;;\r\n" +
			"1;n1\u00a0;https://192.0.2.1/;\" root\";" + password + ";\"52-54-00-00-00-0A\r\n00 11 22 33 44 55\";Zürich\u00a007;x;;\r\n" +
			"2;;;;;;;\r\n;;;;\r\n",
		"ansi.csv": "NAME,BMC address,Login,Pwd,PXE MAC,NIC2 MAC,extra.rack\r\n" +
			"n1,192.0.2.1,root," + password + ",'52540000000a,=\"001122334455\",Z\xfcrich 07\r\n",
		"typed": "# name, address, password\nname, redfish_address, driver_info.redfish_username, password, macs, extra\n\n" +
			"#n0, 192.0.2.9, root, password\n\u200bn1, 192.0.2.1, root, " + password +
			", \"525400-00000a, 00:11:22:33:44:55; 52:54:00:00:00:0A\", \"{\"\"rack\"\": \"\"Zürich 07\"\"}\"",
	} {
		assert.JSONEq(t, want, nodesOf(t, name, text), name)
	}
}

func TestAnyFieldIsAColumn(t *testing.T) {
	assert.JSONEq(t, `[{"name": "n1", "driver": "ipmi", "resource_class": "gpu", "boot_interface": "pxe",
		"automated_clean": "FALSE", "traits": ["CUSTOM_A", "CUSTOM_B"], "extra": {"Rack": "007"},
		"driver_info": {"ipmi_address": "bmc", "ipmi_port": "6230", "ipmi_cipher_suite": "3", "ipmi_password": "x", "deploy_kernel": "k"},
		"properties": {"memory_mb": 1024, "root_device": {"name": "/dev/sda"}, "capabilities": "a:b,boot_mode:uefi"}}]`,
		nodesOf(t, "a.csv", "name,IPMI IP,IPMI port,IPMI password,Resource Class,Boot-Interface,automated_clean,traits,"+
			"extra.Rack,ipmi_cipher_suite,Driver Info.deploy_kernel,memory_mb,properties.root_device,capabilities,"+
			"properties.capabilities.a\n"+
			"n1,bmc,6230,x,gpu,PXE,FALSE,CUSTOM_A;custom_b,007,3,k,1024,/dev/sda,boot_mode:uefi,b\n"))
}

func TestACertificateFileNeedNotBeOnThisHost(t *testing.T) {
	assert.JSONEq(t, `[{"driver": "redfish", "driver_info": {"redfish_address": "https://b1", "redfish_verify_ca": "/absent.pem"}}]`,
		nodesOf(t, "a.csv", "bmc,Verify CA\nb1,/absent.pem"))
}

func TestBifrost(t *testing.T) {
	const text = `
old:
  driver: agent_ipmitool
  driver_info:
    power: &login {ipmi_address: 192.0.2.1, ipmi_username: ADMIN, ipmi_password: 0123}
    deploy: {deploy_kernel: k}
  nics: [{mac: 52:54:00:12:34:56}]
  ipv4_address: 198.51.100.1
  network_interface: eth0
  properties: {cpu_arch: x86_64, ram: "3072", disk_size: 10, cpus: null}
key:
  name: both
  driver: redfish
  host_groups: [nova]
  driver_info:
    <<: *login
    ipmi_port: 6230
    redfish_address: http://192.0.2.1:8000
    redfish_system_id: /redfish/v1/Systems/vm
    redfish_password: True
    redfish_verify_ca: False
vendor:
  driver: ilo5
  driver_info: {ilo_address: 192.0.2.3, ilo_username: u, ilo_password: p}
`
	assert.JSONEq(t, `[
		{"name": "old", "driver": "ipmi", "ports": [{"address": "52:54:00:12:34:56"}],
		 "driver_info": {"ipmi_address": "192.0.2.1", "ipmi_username": "ADMIN", "ipmi_password": "0123", "deploy_kernel": "k"},
		 "properties": {"cpu_arch": "x86_64", "memory_mb": 3072, "local_gb": 10}},
		{"name": "both", "driver": "redfish", "driver_info": {
		 "ipmi_address": "192.0.2.1", "ipmi_username": "ADMIN", "ipmi_password": "0123", "ipmi_port": 6230,
		 "redfish_address": "http://192.0.2.1:8000", "redfish_system_id": "/redfish/v1/Systems/vm",
		 "redfish_password": "True", "redfish_verify_ca": false}},
		{"name": "vendor", "driver": "redfish",
		 "driver_info": {"redfish_address": "https://192.0.2.3", "redfish_username": "u", "redfish_password": "p"}}]`,
		nodesOf(t, "baremetal.yml", text))
	inventory, err := read("baremetal.yml", text)
	require.NoError(t, err)
	assert.Equal(t, []string{"These keys are no fields of a node, and are ignored: host_groups, ipv4_address, network_interface."},
		inventory.Notes)
}

func TestInstackenv(t *testing.T) {
	const nodes = `[
	{"_comment": "x", "pm_type": "pxe_ipmitool", "pm_addr": "192.0.2.1", "pm_port": 6230, "pm_user": "u", "pm_password": 1.50,
		"mac": ["52:54:00:00:00:01"], "cpu": "4", "memory": 6144, "disk": "40", "arch": "x86_64",
		"capabilities": "boot_option:local", "profile": "compute"},
	{"name": "n2", "pm_type": "idrac", "pm_addr": "https:\/\/192.0.2.2", "pm_system_id": "/redfish/v1/Systems/1",
		"redfish_verify_ca": "false", "capabilities": {"boot_mode": "uefi"}, "root_device": {"size": 100},
		"ports": [{"address": "52:54:00:00:00:02", "physical_network": "ctlplane"}]}]`
	for _, text := range []string{nodes, `{"ssh-user": "stack", "nodes": ` + nodes + `}`} {
		assert.JSONEq(t, `[
			{"driver": "ipmi", "ports": [{"address": "52:54:00:00:00:01"}],
			 "driver_info": {"ipmi_address": "192.0.2.1", "ipmi_port": "6230", "ipmi_username": "u", "ipmi_password": "1.50"},
			 "properties": {"cpus": 4, "memory_mb": 6144, "local_gb": 40, "cpu_arch": "x86_64",
			  "capabilities": "boot_option:local,profile:compute"}},
			{"name": "n2", "driver": "idrac", "ports": [{"address": "52:54:00:00:00:02", "physical_network": "ctlplane"}],
			 "driver_info": {"redfish_address": "https://192.0.2.2", "redfish_system_id": "/redfish/v1/Systems/1",
			  "redfish_verify_ca": "false"},
			 "properties": {"capabilities": "boot_mode:uefi", "root_device": {"size": 100}}}]`,
			nodesOf(t, "instackenv.json", text))
	}
}

func TestFaultsNameTheirRowAndQuoteNoCell(t *testing.T) {
	const header = "name,bmc,password,mac,driver,memory_mb,parent_node,description\n" +
		"n0,b0,x,52:54:00:00:00:01,,,,\"two\nlines\"\n"
	for _, test := range [][3]string{
		{"a.csv", header + "n1,b1,x,5.254E+11", `row 3: a spreadsheet has rounded "mac"`},
		{"a.csv", header + "n1,b1,x,1122334455", "row 3: \"mac\" has too few digits"},
		{"a.csv", header + "n1,b1,x,52:54:00:00:00:2", "must hold MAC addresses"},
		{"a.csv", header + "n1,b1,x,52:54:00:00:00:02:03", "must hold MAC addresses"},
		{"a.csv", header + "n1,b1,x,SECRET", "must hold MAC addresses"},
		{"a.csv", header + "n1,b1,1.23457E+11", `has taken "password" for a number`},
		{"a.csv", header + "#REF!,b1,x", "a spreadsheet's error"},
		{"a.csv", header + "n1,b1,******", "Ironic's stars"},
		{"a.csv", header + "n1,b1,SECRET\xe4", "not UTF-8"},
		{"a.csv", header + "n1,b1,\"SECRET\nn2,b2,x", "a quote is never closed"},
		{"a.csv", header + "n1,b1,x,,,,,,SECRET", "cell 9 has no heading"},
		{"a.csv", header + "n1,,SECRET", "no BMC address"},
		{"a.csv", header + "n1,ftp://u:SECRET@b1,x", "unknown scheme"},
		{"a.csv", header + "n1,https://b1,x,,ipmi", "the driver speaks ipmi"},
		{"a.csv", header + "n1,b1,x,,,256 GB", "whole number"},
		{"a.csv", header + "n0,b1,x", "row 3: row 2 has the same name"},
		{"a.csv", header + "n1,https://B0:443/,x", "row 2 has the same BMC"},
		{"a.csv", header + "n1,b1,x,5254.0000.0001", "row 2 has the same MAC address 52:54:00:00:00:01"},
		{"a.csv", header + "n1,b1,x,,,,n2\nn2,b2,x", "its parent must come before it, and is in row 4"},
		{"a.csv", "name,bmc,ipmi_cipher_suite\nn1,ipmi://b1,99", "ipmi_cipher_suite"},
		{"a.csv", "name,bmc,Rack,BMC MAC\nn1,b1,1,2", `unknown: "Rack", "BMC MAC". To keep`},
		{"a.csv", "name,IP,BMC IP\nn1,a,b", "both give the BMC address"},
		{"a.csv", "n1,b1,root,SECRET", "needs a header row"},
		{"a.csv", "server,192.0.2.1,user,SECRET", "needs a header row"},
		{"a.csv", "sep=;\nname;bmc\nn1;", "row 2: it has no BMC address"},
		{"a.csv", "name,bmc\n,\n", "lists no node"},
		{"a.json", `[{"pm_addr": "b1", "pm_pasword": "SECRET"}]`, `line 1: the key "pm_pasword" is unknown`},
		{"a.yaml", "n1: SECRET", "must be a map"},
		{"a.yaml", "n1:\n  driver_info:\n    ipmi_password: !vault SECRET", "decrypt it"},
		{"a.yaml", "n1:\n  driver_info: {ipmi_address: b1, ipmi_password: '{{ SECRET }}'}", "template"},
		{"a.yaml", "n1: &a {extra: *a}", "at most 20 levels"},
	} {
		inventory, err := read(test[0], test[1])
		told := fmt.Sprint(err)
		for _, row := range inventory.Rows {
			for _, fault := range row.Faults {
				told += row.Place + ": " + fault + "\n"
			}
		}
		assert.Contains(t, told, test[2], test[1])
		assert.NotContains(t, told, "SECRET")
	}
}

func TestAPasswordThatAProgramWroteIsKeptExactly(t *testing.T) {
	random, letters := rand.New(rand.NewPCG(18, 1)), []rune("a0 ,;|\t\"'#=\\:/@{}ä€\u00a0")
	for range 300 {
		password := "x" // The spaces around an unquoted cell do not count.
		for range random.IntN(6) {
			password = string(letters[random.IntN(len(letters))]) + password
		}
		var file strings.Builder
		writer := csv.NewWriter(&file)
		writer.Comma, writer.UseCRLF = []rune(",;\t")[random.IntN(3)], random.IntN(2) == 0
		cells := [][]string{{"name", "bmc", "password"}, {"n1", "b1", password}}
		if random.IntN(2) == 0 {
			cells = [][]string{{"password", "name", "bmc"}, {password, "n1", "b1"}}
		}
		require.NoError(t, writer.WriteAll(cells))
		inventory, err := read("a.csv", file.String())
		require.NoError(t, err, file.String())
		require.Empty(t, inventory.Rows[0].Faults, file.String())
		require.Equal(t, password, inventory.Rows[0].Password(), file.String())
	}
}

func FuzzAnyFile(f *testing.F) {
	for _, seed := range []string{
		"name,bmc,extra,extra.a.b,properties.capabilities.x\nn,b,\"{\"\"a\"\":1}\",c,d", "a: {driver_info: {ipmi_address: [1]}}",
		`[{"pm_addr": "b", "ports": [{}, 1], "properties": {"capabilities": []}, "driver_info": {"power": {}}}]`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"a.csv", "a.yaml"} {
			inventory, _ := read(name, text)
			for _, row := range inventory.Rows {
				node := row.Node(row.Protocols()[0])
				_, err := json.Marshal(node)
				require.NoError(t, err)
				require.True(t, len(row.Faults) > 0 || node["driver"] != nil)
			}
		}
	})
}
