package passwords

import (
	"encoding/csv"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"unironic/cmd/unironic/internal/nodefile"
)

func read(name, text string) (*Table, error) {
	file, err := nodefile.Read(name, strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	return Read(file)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().
		String("Node\tPassword\r\nn1\t0123\r\nn2\tä,b;c\r\n")
	require.NoError(t, err)
	for name, text := range map[string]string{
		"plain.csv":     "node,password\nn1,0123\nn2,\"ä,b;c\"\n",
		"no-header.csv": "n1,0123\nn2,\"ä,b;c\"",
		"excel.csv":     "\ufeffsep=;\r\nBMC passwords;;\r\n;;\r\nNode Name;BMC Password;\r\nn1;=\"0123\";\r\nn2;\"ä,b;c\";\r\n;;\r\n",
		"unicode.txt":   utf16,
		"old-mac.csv":   "name,pwd\rn1,0123\rn2,\"ä,b;c\"\r",
		"typed":         "# node, password\n N1 , 0123 \n\n# spare\nn2, \"ä,b;c\"\nn3,\nn1,0123\n",
		"aligned.csv":   "\"node\" , \"password\"\n\"n1\"   , \"0123\" \n\"n2\"   , \"ä,b;c\"\n",
		"joined.csv":    "\ufeffnode,password\r\nn1,0123\r\n\ufeffnode,password\r\n\ufeffn2,\"ä,b;c\"\x1a",
		"wide.tsv":      "#\tRack\tdriver_info.ipmi_password\tUUID\tIPMI IP\n1\t\t0123\tU-1\t\n2\tb\tä,b;c\t\t192.0.2.2\n",
		"map.yaml":      "n1: 0123 # octal to YAML\nn2: ä,b;c\nn3:\n",
		"sniffed":       "# ours\r\nnodes:\r\n  - name: n1\r\n    password: 0123\r\n  - {bmc_address: 'https://192.0.2.2:8443/', Password: 'ä,b;c'}\r\n",
		"bifrost.yml":   "n1:\n  driver_info:\n    ipmi_password: 0123\nother:\n  name: n2\n  <<: {password: 'ä,b;c'}\n",
		"aliases.yaml":  "n9: &usual 0123\nn1: *usual\n---\nn2: |\n  ä,b;c\n",
		"pasted.yaml":   "```yaml\nn1:\u00a00123\nn2: ä,b;c\n```\n",
		"instackenv.json": `{"arch": "x86_64", "nodes": [{"name": "n1", "pm_password": "0123", "mac": ["52:54:00:00:00:01"]},
			{"pm_type": "ipmi", "pm_addr": "192.0.2.2", "pm_user": "root", "pm_password": "ä,b;c"}]}`,
		"old-bifrost.yml": "n1:\n  driver_info:\n    power: {ipmi_password: 0123}\n    management: {}\nn2: ä,b;c\n",
		"from-tools.json": `{"n1": "0123", "n2": "\u00e4,b;c"}`,
	} {
		table, err := read(name, text)
		if assert.NoError(t, err, name) {
			assert.Equal(t, []string{"0123", "ä,b;c", ""},
				[]string{
					table.Find("u-1", "n1"), table.Find("u-2", "n2", "https://192.0.2.2:8443/redfish/v1"),
					table.Find("u-3", "n3", ""),
				}, name)
		}
	}
}

func TestMistakesAreNamedAndNeverQuoted(t *testing.T) {
	for _, test := range [][3]string{
		{"a.csv", "node,password\nn1,SECRET,more\n", "line 2 has more cells"},
		{"a.csv", "node,password,\nn1,SECRET,more\n", "line 2 has more cells"},
		{"a.csv", "node,password\nn1,\"SECRET\nn2,b\n", "line 2 has a line break"},
		{"a.csv", "node,password\nn1,\"SECRET\"more", "line 2 has a line break"},
		{"a.csv", "node;password\nn1;1,23457E+11\n", "line 2 has a password that a spreadsheet has rounded"},
		{"a.csv", "node,password\nn1,******\n", "line 2 has Ironic's stars"},
		{"a.csv", "node,password\nn1,SECRET\nN1,other\n", "lines 2 and 3"},
		{"a.csv", "node,password,note\nn1,a,\"rack 2\nn2,SECRET,\n", "line 2 has a quote that is never closed"},
		{"a.csv", "node,password\n,SECRET\n", "line 2 has a password but names no node"},
		{"a.csv", "node,ipmi_password,redfish_password\nn1,SECRET,other\n", "line 2 has two"},
		{"a.csv", "node,password\nn1,SECRET\xe4\n", "line 2 is not UTF-8"},
		{"a.csv", "n1,admin,SECRET\n", "needs a header"},
		{"a.csv", "node,password\n", "no password"},
		{"a.xlsx", "PK\x03\x04SECRET", "workbook"},
		{"a.yaml", "- name: n1\n  password: a\n  name: n2\n  password: SECRET\n", "line 3 has two different values"},
		{"a.yaml", "n1: *SECRET\n", "not valid YAML"},
		{"a.yaml", "n1: a\nn2: @SECRET\n", "line 2"},
		{"a.yaml", "n1: !SECRET\n", "line 1 has a value"},
		{"a.yaml", "n1: &SECRET\n", "line 1 has a value"},
		{"a.yaml", "n1: [SECRET]\n", "line 1 has a value"},
		{"a.yaml", "n1:SECRET\n", "space after the colon"},
		{"a.yaml", "- &a {<<: *a}\n", "must be a map"},
	} {
		_, err := read(test[0], test[1])
		if assert.ErrorContains(t, err, test[2], test[1]) {
			assert.NotContains(t, err.Error(), "SECRET")
		}
	}
}

func TestTheClosestNameWins(t *testing.T) {
	table, err := read("a.csv", "uuid,name,address,password\nu1,,,a\n,n1,,b\n,n2,bmc,c\n,n3,bmc,d\n,gone,,e\n")
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "c", ""},
		[]string{table.Find("u1", "n1"), table.Find("u2", "n2", "bmc"), table.Find("u4", "n4", "bmc")})
	assert.Equal(t, []int{5, 6}, table.Unused())
}

func FuzzAnyFile(f *testing.F) {
	for _, seed := range []string{
		"node,password\n\"a\"\"", "a: &b {<<: *b}", "\xff\xfea\x00", " ,\t\"\n", "- [", "---\n", "a,\n, ",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"a.csv", "a.yaml"} {
			table, err := read(name, text)
			require.NotEqual(t, table == nil, err == nil)
		}
	})
}

// FuzzQuotedPassword holds that a password which a program has written comes back as it was, or is refused.
func FuzzQuotedPassword(f *testing.F) {
	for _, seed := range []string{"plain", " a", `a"b`, `a" ,"b" `, "a,b;c\t", "#a", "007", "password", `="1"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, password string) {
		if !utf8.ValidString(password) || strings.HasPrefix(password, `="`) {
			return
		}
		var file strings.Builder
		require.NoError(t, csv.NewWriter(&file).WriteAll([][]string{{"node", "password"}, {"n0", "other"}}))
		fmt.Fprintf(&file, "n1,\"%s\"\n", strings.ReplaceAll(password, `"`, `""`))
		if table, err := read("a.csv", file.String()); err == nil {
			require.Equal(t, password, table.Find("", "n1"))
		}
	})
}
