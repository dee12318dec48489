package redact

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// decode reads one star as the mask.
func decode(t *testing.T, text string) (value object) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(strings.ReplaceAll(text, "*", Mask)))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&value))
	return value
}

func TestObjectKeepsTheShapeAndHidesTheSecrets(t *testing.T) {
	t.Parallel()
	const given = `{"configdrive": {"user_data": "x"}, "image_pull_secret": {"auths": {"r": ["x", 1]}},
		"apiKey": "x", "agent_token_required": true, "key": "kept", "note": "try Zq7-Xk2", "rootpw": "",
		"settings": [{"name": "AdminPassword", "value": "x"}, {"name": "Turbo", "value": "on"}],
		"files": [{"path": "/etc/a", "content": "x"}], "run": ["login", "--password", "x", "now"],
		"raw_bytes": "0x06 0x47 0x02", "https://u:x@h": 1, "ipmi_address": "u:a b@h"}`
	stored := decode(t, given)
	assert.Equal(t, decode(t, `{"configdrive": "*", "image_pull_secret": {"auths": {"r": ["*", "*"]}},
		"apiKey": "*", "agent_token_required": true, "key": "kept", "note": "try *", "rootpw": "",
		"settings": [{"name": "AdminPassword", "value": "*"}, {"name": "Turbo", "value": "on"}],
		"files": [{"path": "/etc/a", "content": "*"}], "run": ["login", "--password", "*", "now"],
		"raw_bytes": "0x06 0x47 *", "https://*@h": 1, "ipmi_address": "*@h"}`), Object(stored, "Zq7-Xk2"))
	assert.Equal(t, decode(t, given), stored)
}

func TestOperands(t *testing.T) {
	t.Parallel()
	for given, want := range map[string]string{
		`{"args": ["/driver_info/ipmi_password", "x"]}`:                     `{"args": ["/driver_info/ipmi_password", "*"]}`,
		`{"args": {"value": "{node.driver_info[token]}", "regex": "x"}}`:    `{"args": {"value": "{node.driver_info[token]}", "regex": "*"}}`,
		`{"args": ["/driver_info/ipmi_username", "x"], "loop": ["a", "b"]}`: `{"args": ["/driver_info/ipmi_username", "x"], "loop": ["a", "b"]}`,
	} {
		assert.Equal(t, decode(t, want), Operands(decode(t, given)))
	}
}

func TestFindReturnsEachPartThatMayBeRepeatedAlone(t *testing.T) {
	t.Parallel()
	assert.Subset(t, Find(decode(t, `{"a": "https://u:p%40w@h/a?sig=x&n=0123456789abcdef", "pin": 1234,
		"b": ["ro rootpwd=y"], "HttpHeaders": [{"A": "Bearer z"}]}`)),
		[]string{"u:p%40w", "p@w", "x", "0123456789abcdef", "1234", "y", "z"})
	assert.Empty(t, Find("https://host/a", decode(t, `{"configdrive": {"meta_data": {"name": "worker-1"}}}`)))
}

func TestRestore(t *testing.T) {
	t.Parallel()
	const stored = `{"password": "p", "line": "ro password=a rootpwd=b", "url": "http://u:p@h/a?token=t&x=1", "plain": "v",
		"configdrive": {"a": 1}, "list": [{"name": "APassword", "value": "a"}, {"name": "BPassword", "value": "b"}]}`
	for name, c := range map[string]struct{ given, want string }{
		"a whole secret":      {`{"password": "*", "configdrive": "*", "new": 1}`, `{"password": "p", "configdrive": {"a": 1}, "new": 1}`},
		"a new secret":        {`{"password": "q"}`, `{"password": "q"}`},
		"a writer's view":     {`{"url": "http://u:p@h/a?token=*"}`, `{"url": "http://u:p@h/a?token=t&x=1"}`},
		"a reader's view":     {`{"url": "http://*@h/a?*"}`, `{"url": "http://u:p@h/a?token=t&x=1"}`},
		"an edited line":      {`{"line": "rootpwd=* quiet password=*"}`, `{"line": "rootpwd=b quiet password=a"}`},
		"stars for no secret": {`{"plain": "*", "token": "*"}`, `{"plain": "*", "token": "*"}`},
		"a list in another order": {
			`{"list": [{"name": "BPassword", "value": "*"}, {"name": "APassword", "value": "*"}]}`,
			`{"list": [{"name": "BPassword", "value": "b"}, {"name": "APassword", "value": "a"}]}`,
		},
		"a mask under a new name": {given: `{"line": "secret=*"}`},
		"a renamed item":          {given: `{"list": [{"name": "CPassword", "value": "*"}]}`},
	} {
		restored, ok := Restore(decode(t, c.given), decode(t, stored))
		if assert.Equal(t, c.want != "", ok, name) && ok {
			assert.Equal(t, decode(t, c.want), restored, name)
		}
	}
}
