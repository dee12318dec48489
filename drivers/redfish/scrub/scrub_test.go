package scrub

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type object = map[string]any

func parse(t *testing.T, text string) (body object) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&body))
	return body
}

func encode(t *testing.T, bodies Bodies) string {
	t.Helper()
	text, err := json.Marshal(bodies)
	require.NoError(t, err)
	return string(text)
}

// Each case has a tree of its own, so that no other field gives its value away.
func TestPrivateValuesAreReplaced(t *testing.T) {
	t.Parallel()
	for body, private := range map[string]string{
		`{"SerialNumber": "Zq"}`:     "Zq",
		`{"SerialNumber": 73310019}`: "73310019",
		`{"SKU": "7XQ4ZP2", "Code": "17276763062", "Name": "idrac-7xq4zp2"}`:                         "7xq4zp2 17276763062",
		`{"Oem": {"X": {"BoardSN": "QQ123", "PPID": "CN0QQ7"}}}`:                                     "QQ123 CN0QQ7",
		`{"AssetTag": "Owned by Marlene"}`:                                                           "Marlene",
		`{"Attributes": {"ServerInfo.1.ServiceTag": "QQTAG"}}`:                                       "QQTAG",
		`{"Attributes": {"Users.2.UserName": "Qq", "Users.2.SHA256Password": "QQX"}}`:                "Qq",
		`{"Attributes": {"SNMP.1.AgentCommunity": "Qqq", "IPMILan.1.EncryptionKey": "Qqr"}}`:         "Qq",
		`{"Attributes": {"AdminPassword_0119": "Qqq", "PasswordHashOld": "qq81zz"}}`:                 "Qq",
		`{"Attributes": {"NIC.1.DNSRacName": "Quagga", "ServerName": "Okapi"}}`:                      "Quagga Okapi",
		`{"Attributes": {"ServerTopology.1.RoomName": "Quagga", "AdminPhone": "555 0199"}}`:          "Quagga 0199",
		`{"Name": "SerialNumber", "Value": "Qqq"}`:                                                   "Qqq",
		`{"Password": {"Value": "Qqq"}, "HttpHeaders": [{"X-Site": "Okapi"}]}`:                       "Qqq Okapi",
		`{"Location": {"PostalAddress": {"HouseName": "Quagga Lane 3"}}}`:                            "Quagga",
		`{"HostName": "quagga", "Text": "QUAGGA went down", "quagga": 1}`:                            "quagga",
		`{"FQDN": "bmc7.okapi.zoo", "A": "bmc7", "B": "lemur.okapi.zoo"}`:                            "bmc7 okapi lemur",
		`{"NTPServers": ["time.okapi.zoo", "lemur"]}`:                                                "okapi lemur",
		`{"Text": "Cannot reach quagga.okapi.de, or LEMUR.CORP."}`:                                   "quagga okapi lemur",
		`{"Text": "DHCP-HSTN=Quagga, DN=okapi.zoo, IP@=10.9.8.7."}`:                                  "Quagga okapi 10.9.8.7",
		`{"Text": "Drive with serial number QQ12345 failed; user 'marlene'"}`:                        "QQ12345 marlene",
		`{"Text": "Mail to marlene.q@okapi.zoo failed", "marlene@lemur.zoo": 1}`:                     "marlene okapi lemur",
		`{"Text": "Source:fd12:3456::9a, [fe80::77aa%eth0]:443, ::ffff:10.9.8.7"}`:                   "fd12 3456 77aa 10.9.8.7",
		`{"Address": "10.9.8.7", "A": "ip-10-9-8-7", "B": "010.009.008.007"}`:                        "10.9.8.7 10-9-8-7 009",
		`{"Text": "Firmware fetched from 203.0.113.9", "FirmwareServer": "2.9.8.7"}`:                 "113.9 2.9.8.7",
		`{"Text": "MAC(B83FD2D7F74A,0x1)/NVMe(0x1,8F-08-01-21-9A-38-25-00)"}`:                        "B83FD2 9A-38",
		`{"Text": "Source:b8:3f:d2:d7:f7:4a", "bmcb83fd2d7f74a": "c83f.d2d7.f74b"}`:                  "d2:d7 d2d7",
		`{"MACAddress": "00:11:22:33:44:55", "Text": "port001122334455"}`:                            "2233 22:33",
		`{"Text": "0x5000c500a1b2c3d4 50:01:43:80:12:0b:ae:b4"}`:                                     "a1b2 43:80",
		`{"UUID": "12345678-1234-5678-9012-345678901234", "A": "x78563412341278569012345678901234"}`: "5678",
		`{"Text": "HD(1,GPT,2FAFB38D-05F6-DF41-AE01-F9991E2CC0F0)"}`:                                 "2FAFB38D F9991E",
		`{"Passwords": {"admin": "qq81zz"}, "Serials": {"Board": "QQ12345"}}`:                        "qq81zz QQ12345",
		`{"Users": [{"Name": "marlene"}], "ModifiedBy": "Quagga"}`:                                   "marlene Quagga",
		`{"PostalAddress": {"Name": "Quagga"}, "Latitude": -48.7788}`:                                "Quagga 7788",
		`{"Text": "{\"SerialNumber\":\"QQ12345\"} to log.okapi.systems"}`:                            "QQ12345 okapi",
		`{"Message": "User marlene logged in. Reset by: okapi.", "MessageArgs": ["okapi"]}`:          "marlene okapi",
		`{"Message": "Successfully logged in using lemur, failed for user ZOO\\tapir"}`:              "lemur tapir",
		`{"Text": "iqn.2001-04.zoo.okapi:lemur"}`:                                                    "okapi lemur",
		`{"Image": "http://marlene:qq81zz@okapi/lemur/quagga.iso?t=1", "A": "quagga.iso on okapi"}`:  "marlene qq81zz okapi lemur quagga",
		`{"ImageName": "Quagga", "HttpBootUri": "okapi/x"}`:                                          "Quagga okapi",
		`{"Text": "Mounted \\\\okapi\\lemur, //quagga/share and zebu:/export/tapir"}`:                "okapi lemur quagga zebu tapir",
		`{"Text": "-----BEGIN CERTIFICATE-----\nQqq\n-----END CERTIFICATE-----"}`:                    "Qqq BEGIN",
		`{"Text": "ssh-ed25519 AAAAQqq0 and password=okapi"}`:                                        "Qqq okapi",
		`{"Text": "marlene7 at bmc.quagga.zoo gave !pa ss-w0rd?"}`:                                   "marlene7 quagga w0rd ! ?",
	} {
		known := Known{}
		if strings.Contains(body, "marlene7") {
			known = Known{Host: "bmc.quagga.zoo", Username: "marlene7", Secrets: []string{"!pa ss-w0rd?", ""}}
		}
		got := strings.ToLower(encode(t, Tree(Bodies{"/": parse(t, body)}, known)))
		for word := range strings.FieldsSeq(strings.ToLower(private)) {
			assert.NotContains(t, got, word, body)
		}
	}
}

func TestWhatDescribesTheModelIsKept(t *testing.T) {
	t.Parallel()
	kept := parse(t, `{
		"@odata.id": "/redfish/v1/Systems/System.Embedded.1/Storage/Disk.Bay.2:Enclosure.Internal.0-1",
		"@odata.type": "#ComputerSystem.v1_17_0.ComputerSystem", "Members@odata.count": 12345,
		"@Redfish.Settings": {"Time": "2024-08-08T18:48:10-05:00"}, "Type@Redfish.AllowableValues": ["Pxe", "DeleteAllKeys"],
		"Manufacturer": "Dell Inc.", "Model": "PowerEdge R750", "Status": {"State": "Enabled"},
		"FirmwareVersion": "2.10.0.4", "BiosVersion": "U8 10.1.2.3 (git 0123456789abcdef)", "TpmFirmware": "7.2.2.0",
		"Id": "Installed-25227-2.10.0.4__iDRAC", "Message": "BIOS updated from 1.2.3.4 to 1.2.4.0, CPLD version 21.1.2.3",
		"AttributeRegistry": "BiosAttributeRegistry113.1.1.3", "DeleteCertificate": "Do Nothing",
		"Oid": "1.3.6.1.4.1.674", "Gateway": "0.0.0.0", "SubnetMask": "255.255.255.0", "IPv6Gateway": "::",
		"UUID": "03000200-0400-0500-0006-000700080009", "SerialNumber": "To be filled by O.E.M.", "Image": "",
		"PermanentMACAddress": "00:00:00:00:00:00", "PasswordStatus": "Unlocked", "SerialPortAddress": "Com1",
		"MinPasswordLength": 8, "ServerPort": 44300, "HttpPushUri": "/cgi-bin/upload", "MessageId": "Base.1.8.Success",
		"Schema": "http://redfish.dmtf.org/schemas/v1/Bios.json", "Text": "Host Power has been turned on. User initiated."}`)
	named := parse(t, `{"HostName": "status", "DNSRacName": "dell", "UserName": "Administrator", "SKU": "PowerEdge R750",
		"Address": "2.10.0.4"}`)
	got := Tree(Bodies{"/a": kept, "/b": named}, Known{Username: "root", Secrets: []string{"password"}})
	kept["Id"] = got["/a"]["Id"] // An address that is also a version stays only in the version's own field.
	require.Equal(t, kept, got["/a"])
	for key, value := range named {
		require.NotEqual(t, value, got["/b"][key])
	}
	require.Equal(t, "Installed-2.10.0.4", Tree(Bodies{"/": {"Version": "2.10.0.4", "Id": "Installed-2.10.0.4"}}, Known{})["/"]["Id"])
}

// Each round plants random values under a telling name, and in other spellings in paths, keys and sentences.
func TestPlantedValuesVanishAndLinksStillLead(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(alphabet string, length int) string {
		text := make([]byte, length)
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(text)
	}
	inGroups := func(text string, size int, separator string) string {
		var groups []string
		for group := range slices.Chunk([]byte(text), size) {
			groups = append(groups, string(group))
		}
		return strings.Join(groups, separator)
	}
	for round := range 30 {
		mac, uuid := draw("0123456789abcdef", 12), draw("0123456789abcdef", 32)
		serial, name := "Q"+draw("ABCDEFGHJK0123456789", 6+random.IntN(8))+"7", draw("qwxzjk", 6)+"-"+draw(digits, 2)
		ip := fmt.Sprintf("10.%d.%d.%d", 100+random.IntN(100), 100+random.IntN(100), 100+random.IntN(100))
		planted := map[string][]string{
			"MACAddress":   {inGroups(mac, 2, ":"), mac, inGroups(mac, 2, "-"), inGroups(mac, 4, "."), url.QueryEscape(inGroups(mac, 2, ":"))},
			"UUID":         {uuid[:8] + "-" + inGroups(uuid[8:20], 4, "-") + "-" + uuid[20:], uuid},
			"SerialNumber": {serial, strings.ToLower(serial), inGroups(serial, 3, "-"), fmt.Sprintf("%x", serial), base64.RawURLEncoding.EncodeToString([]byte(serial))},
			"HostName":     {name, strings.ReplaceAll(name, "-", "_")},
			"Address":      {ip, strings.ReplaceAll(ip, ".", "-")},
		}
		root := object{}
		bodies, links := Bodies{"/root": root}, []any{}
		var spellings []string
		for _, key := range slices.Sorted(maps.Keys(planted)) {
			root[key] = planted[key][0]
			for _, spelling := range planted[key] {
				if random.IntN(2) == 0 && len(spellings)%5 != 4 && key != "SerialNumber" {
					spelling = strings.ToUpper(spelling)
				}
				path := fmt.Sprintf("/parts/%d/part_%s", len(links), spelling)
				around := draw(` ("'[=/_`, 1) + spelling + draw(` )"'],/_`, 1)
				bodies[path] = object{"Id": spelling, "Oem": object{"Slot_" + spelling + "_Mode": []any{"Saw" + around + "x"}}}
				links, spellings = append(links, path), append(spellings, spelling)
			}
		}
		root["Members"] = links
		before := encode(t, bodies)

		got := Tree(bodies, Known{})
		text := encode(t, got)
		for _, spelling := range spellings {
			require.NotContains(t, strings.ToLower(text), strings.ToLower(spelling), "round %d", round)
		}
		require.Len(t, got, len(bodies))
		for _, path := range got["/root"]["Members"].([]any) {
			require.Contains(t, got, path)
			require.True(t, strings.HasSuffix(path.(string), "_"+got[path.(string)]["Id"].(string)), path)
		}
		require.Regexp(t, `^02(:\d\d){5}$`, got["/root"]["MACAddress"])
		require.Regexp(t, `^\d{8}(-\d{4}){3}-\d{12}$`, got["/root"]["UUID"])
		require.Equal(t, before, encode(t, bodies), "the input is unchanged")
		require.Equal(t, text, encode(t, Tree(bodies, Known{})), "the result is repeatable")
	}
}

func TestAnyTextIsSurvived(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	pieces := strings.Fields(`% %3A %4 : :: . - _ / // \\ @ = " 0 10 255 ab fe80 0x5 http:// .com .iso é ſ user SN iqn.2001-04.
		00:11:22:33:44: 1.2.3. -----BEGIN [ ] ? *`)
	keys := []string{"HostName", "Image", "Password", "SerialNumber", "Address", "Version", "Text", "Model", "Uri"}
	for range 300 {
		body := object{}
		for _, key := range keys {
			var text strings.Builder
			for range random.IntN(9) {
				text.WriteString(pieces[random.IntN(len(pieces))])
			}
			body[key] = text.String()
		}
		require.NotPanics(t, func() { Tree(Bodies{"/": body}, Known{}) }, "%q", body)
	}
}
