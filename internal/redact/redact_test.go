package redact

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"math/rand/v2"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type object = map[string]any

// short writes the mask as one star.
func short(text string) string { return strings.ReplaceAll(text, Mask, "*") }

func TestTextHidesWhatHasAShape(t *testing.T) {
	t.Parallel()
	const boot = "0123456789abcdef0123456789abcdef"
	for text, want := range map[string]string{
		"https://b.s3.test/a.img?X-Amz-Credential=A%2F1&X-Amz-Signature=f": "https://b.s3.test/a.img?*",
		"get https://h/v1/a?temp_url_sig=f&temp_url_expires=1: EOF":        "get https://h/v1/a?*: EOF",
		"(https://h/a?opaque).":                                               "(https://h/a?*).",
		"https://h/a#access_token=x":                                          "https://h/a#*",
		"https://ghp_token@h/a":                                               "https://*@h/a",
		"https://to/ken=@h/a":                                                 "https://*@h/a",
		"https://token:x-oauth-basic@h/a":                                     "https://*@h/a",
		"http://u:p/w@h/a":                                                    "http://*@h/a",
		"http://u:12/w@h.test/a":                                              "http://*@h.test/a",
		"http://u:p@s.s/w@h/a?b":                                              "http://*@h/a?*",
		"http://u:p#w?x:%y@[fd00::1]:80/a":                                    "http://*@[fd00::1]:80/a",
		"fetch http://u:two words@h/a failed":                                 "fetch http://*@h/a failed",
		"http://u:p@Redfish.Example.test":                                     "http://*@Redfish.Example.test",
		"http://u:12 34@h":                                                    "http://*@h",
		`http://u:a"b@h/a`:                                                    "http://*@h/a",
		"http://h:80/a?mail=me@x.test&s=1":                                    "http://*",
		"oci://u:p@r.test/i@sha256:00":                                        "oci://*@r.test/i@sha256:00",
		`{"u":"https:\/\/u:p@h\/a?s=1\u0026t=2"}`:                             `{"u":"https:\/\/*@h\/a?*"}`,
		"to https%3A%2F%2Fu%3Ap%40h%2Fa now":                                  "to https%3A%2F%2F* now",
		"with url: /a.img?sig=1 (timeout)":                                    "with url: /a.img?* (timeout)",
		"proxy=u:p/w@h:3128 netroot=iscsi:u:p@h::1":                           "proxy=*@h:3128 netroot=*@h::1",
		"quiet rootpwd=x ro":                                                  "quiet rootpwd=* ro",
		`rootpwd="a b" sshkey='ssh-rsa k c' ro`:                               `rootpwd="*" sshkey='*' ro`,
		`a "rootpwd=a b" ro`:                                                  `a "rootpwd=*" ro`,
		`rootpwd=a"b ro`:                                                      `rootpwd=* ro`,
		`rootpwd="never closed`:                                               `rootpwd="*`,
		"sshkey=ssh-ed25519 AAAAC3Nz me":                                      "sshkey=* * me",
		"ipa-agent-token=x inst.vncpassword=y rootpw=z":                       "ipa-agent-token=* inst.vncpassword=* rootpw=*",
		"inst.ks=https://u:p@h/ks?t=1 ro":                                     "inst.ks=https://*@h/ks?* ro",
		"ignition.config.url=data:;base64,e30= ro":                            "ignition.config.url=data:;base64,* ro",
		`{"Password": "a \"b", "user": "u"}`:                                  `{"Password": "*", "user": "u"}`,
		`{\"Password\":\"a b\",\"user\":\"u\"}`:                               `{\"Password\":\"*\",\"user\":\"u\"}`,
		`{'user_data': {'a': ['b']}, 'c': 1}`:                                 `{'user_data': *, 'c': 1}`,
		"#cloud-config\npassword: two words\nb: c":                            "#cloud-config\npassword: *\nb: c",
		"sent X-Auth-Token: abc and more":                                     "sent X-Auth-Token: * and more",
		"sent Authorization: Bearer abc, Basic dTpw.":                         "sent Authorization: Bearer *, Basic *.",
		"tool --token x1 --verbose":                                           "tool --token * --verbose",
		"<secret>x</secret>":                                                  "<secret>*</secret>",
		"hash $6$salt$abcdefgh here":                                          "hash * here",
		"a -----BEGIN EC PRIVATE KEY-----\nx\n-----END EC PRIVATE KEY----- b": "a * b",
		"insert http://h/media/" + boot + "/boot.iso":                         "insert http://h/media/*/boot.iso",
		"drive " + strings.Repeat("H4sI", 99):                                 "drive *",
		"as aHR0cDovL3U6cEBoL2E/cz0xMg== or QSBwbGFpbiBzZW50ZW5jZS4=":         "as * or QSBwbGFpbiBzZW50ZW5jZS4=",
		`rootpwd=a\ b pass='it'\''s' ro`:                                      `rootpwd=* pass='*' ro`,
		`invalid port ":pw" after host`:                                       `invalid port ":*" after host`,
	} {
		assert.Equal(t, want, short(Text(text)), text)
		assert.Equal(t, Text(text), Text(Text(text)), "a second pass over %s", text)
	}
}

func TestTextLeavesOrdinaryTextAlone(t *testing.T) {
	t.Parallel()
	weak := []string{"admin", "1", "password", "power", "a", "failed", "0"}
	for _, text := range []string{
		"The deploy failed at step power on: HTTP 401 to GET /redfish/v1/Systems/1: Base.1.12.NoValidSession.",
		"user admin through curl/8.1 at 127.0.0.1:1", "wrong password: try again",
		"check driver_info redfish_username and redfish_password", "the BMC wants Basic authentication",
		"give a key with --secret-key-file or --rescue-password to go on", "secret-key-file=/etc/key sort_key=name",
		"read the secret key: open /etc/secret.key: no such file", "Is it on? See https://wiki.test/page#power.",
		"https://tickets.test/show?id=123 from ann@example.com", "http://192.0.2.1:8080/a@b failed, ask ann@x.test",
		"oci://r.test:5000/i@sha256:00 and r.test/i:9@sha256:00", "file:///srv/a@b", "mailto:ann@example.com",
		"give a URL such as https://USER:PASSWORD@HOST:6385", `--driver-info "ipmi_password=${BMC_PASSWORD:?}"`,
		"or: baremetal node set n --driver-info ipmi_password=PASSWORD",
		"console=ttyS0,115200n8 root=UUID=1 rootpwd= ro", "boot_mode:uefi,secure_boot:true", "52:54:00:ab:cd:ef",
		"/redfish/v1/Systems/1#/Oem has @odata.id", "http://h/media/rhcos-4.14.0-x86_64-live/a.iso",
		"https://bmc1:8443/redfish/v1/Systems/1 has no Members@odata.count.",
		"GET https://bmc.test:443/redfish/v1/Systems/1: Boot/Target@Redfish.AllowableValues/0 is wrong",
		"https://bmc1/redfish/v1/Systems/1#/Boot/Target@Redfish.AllowableValues", "error:Boot@Message.ExtendedInfo",
		strings.Repeat("a", 300),
	} {
		assert.Equal(t, text, Text(text, weak...))
	}
}

func TestAWeakSecretIsHiddenWhereItIsCalledOne(t *testing.T) {
	t.Parallel()
	assert.Equal(t, `admin: bad password *, login admin:* as "*"`,
		short(Quote(`admin: bad password admin, login admin:admin as "YWRtaW46YWRtaW4="`, "admin")))
	assert.Equal(t, "* is wrong, calvinist", short(Quote("calvin is wrong, calvinist", "calvin")))
	assert.Equal(t, "Base.1.12: password is '*'", short(Quote("Base.1.12: password is '1'", "1")))
}

func randomSecret(random *rand.Rand) string {
	const alphabet = `/@#?:% &=+"'\<é😀;,x1`
	chars := []rune(alphabet)
	secret := "Zq7"
	for range 2 + random.IntN(5) {
		secret += string(chars[random.IntN(len(chars))])
	}
	return secret + "Xk2"
}

func TestAKnownSecretIsHiddenHoweverItIsEscaped(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	asJSON := func(text string) string { encoded, _ := json.Marshal(text); return string(encoded) }
	for range 300 {
		secret := randomSecret(random)
		for _, echo := range []string{
			secret, url.QueryEscape(secret), url.PathEscape(secret), url.QueryEscape(url.PathEscape(secret)),
			html.EscapeString(secret), asJSON(secret), strings.ReplaceAll(asJSON(secret), "/", `\/`), strconv.Quote(secret),
		} {
			shown := Text("got "+echo+" here", secret)
			require.False(t, strings.Contains(shown, "Zq7") || strings.Contains(shown, "Xk2"), "%s as %s", secret, shown)
		}
		for _, login := range []string{secret, "u:" + secret, "me:" + secret, "you:" + secret} {
			for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
				require.Equal(t, "got * here", short(Text("got "+encoding.EncodeToString([]byte(login))+" here", secret)))
			}
		}
	}
}

func TestAURLsPasswordMayHoldAnyCharacter(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	for range 3000 {
		raw := "https://user:" + randomSecret(random) + "@host.test/a.img?s=Sig9"
		for _, shown := range []string{Text(raw), Text("fetch " + raw + ": EOF"), URL(raw)} {
			for _, part := range []string{"Zq7", "Xk2", "Sig9"} {
				require.NotContains(t, shown, part, raw)
			}
		}
	}
}

func TestLine(t *testing.T) {
	t.Parallel()
	assert.Equal(t, "a b c", Line("a\x00b\r\n\u202ec", 46))
	assert.Equal(t, "ran é é é é é…o space", Line("ran "+strings.Repeat("é ", 99)+"no space", 21))
}

func FuzzLine(f *testing.F) {
	f.Add("\xff http://a:b@c/?d\n", "")
	f.Add(`pwd=\"`, `&#x; \u12 %2 token: {`)
	f.Fuzz(func(t *testing.T, before, after string) {
		const secret = "Zq7-Xk2"
		text := Line(before+" "+secret+" "+after, 100, secret, before)
		require.NotContains(t, text, secret)
		require.True(t, utf8.ValidString(text))
		require.LessOrEqual(t, utf8.RuneCountInString(text), 100)
		require.False(t, strings.ContainsFunc(text, unicode.IsControl))
		Find(before, URL(after))
		Restore(before, after)
	})
}

func TestURL(t *testing.T) {
	t.Parallel()
	for raw, want := range map[string]string{
		"https://u:pw@192.0.2.1:8/a@b?sig=x#y": "https://192.0.2.1:8/a@b",
		"http://[fd00::1]:80/a?x":              "http://[fd00::1]:80/a",
		"http://u:12/w@host/a":                 "http://host/a",
		"http://u:p%w@host/a?sig=x":            "http://host/a",
		"http://u:p?w@host/a":                  "http://host/a",
		"u:pw@host/a?sig=x":                    "host/a",
		"file:///srv/a":                        "file:///srv/a",
	} {
		assert.Equal(t, want, URL(raw))
	}
	assert.Equal(t, "*@bmc/a", short(Address("https://u:p@s/s?@bmc/a?key=x")))
	assert.Equal(t, "https://bmc:x", Address("https://bmc:x"))
	assert.Equal(t, `no "http://h:8/*" at /redfish/v1`, short(URLPaths(`no "http://h:8/media/a/b?c" at /redfish/v1`)))
}

func TestHTTPError(t *testing.T) {
	t.Parallel()
	failed := func(cause error) error {
		return HTTPError(&url.Error{Op: "Get", URL: "http://host/SECRET?sig=Zq7-Xk2", Err: cause})
	}
	err := failed(fmt.Errorf(`realm "//u:SECRET@host/a?b=SECRET" for Zq7-Xk2: %w`, io.EOF))
	assert.Equal(t, `realm "//*@host/a?*" for *: EOF`, short(err.Error()))
	assert.ErrorIs(t, err, io.EOF)
	err = failed(errors.New(`failed to parse Location header "/%zz/SECRET"`))
	assert.EqualError(t, err, "the server redirected to a malformed URL")
}
