package configdrive

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/pxe/pxetest"
)

func object(t *testing.T, text string) map[string]any {
	t.Helper()
	var value map[string]any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&value))
	return value
}

func zipped(t testing.TB, content []byte) []byte {
	t.Helper()
	var out bytes.Buffer
	zipper, err := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	require.NoError(t, err)
	_, err = zipper.Write(content)
	require.NoError(t, err)
	require.NoError(t, zipper.Close())
	return out.Bytes()
}

func TestBuild(t *testing.T) {
	t.Parallel()
	for given, want := range map[string]map[string]string{
		`{}`: {"meta_data.json": `{"name":"web-1","uuid":"U"}`},
		`{"meta_data": {"name": "mine", "n": 12345678901234567890}, "user_data": "#cloud-config\r\n<é>",
		  "network_data": {"links": []}, "vendor_data": {"a": "<b>"}}`: {
			"meta_data.json": `{"n":12345678901234567890,"name":"mine","uuid":"U"}`, "user_data": "#cloud-config\r\n<é>",
			"network_data.json": `{"links":[]}`, "vendor_data2.json": `{"a":"<b>"}`,
		},
		`{"meta_data": "{\"uuid\": \"mine\"}", "user_data": {"ignition": {}}, "network_data": null}`: {
			"meta_data.json": `{"name":"web-1","uuid":"mine"}`, "user_data": `{"ignition":{}}`,
		},
	} {
		input := object(t, given)
		encoded, err := Build(input, "U", "web-1")
		require.NoError(t, err)
		assert.Equal(t, object(t, given), input, "the caller's object is left alone")
		image, err := Decode(encoded)
		require.NoError(t, err)
		files, report := pxetest.ReadISO(t, image)
		assert.Regexp(t, `Volume Id\s*: config-2`, report)
		assert.Len(t, files, len(want))
		for name, content := range want {
			assert.Equal(t, content, files["openstack/latest/"+name])
		}
	}
}

func TestBuildNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	for given, says := range map[string]string{
		`{"userdata": "hunter2"}`:   `unknown key "userdata"`,
		`{"meta_data": "hunter2"}`:  "meta_data must be a JSON object",
		`{"network_data": ["a"]}`:   "network_data must be a JSON object",
		`{"user_data": 1234567890}`: "user_data must be a string",
	} {
		_, err := Build(object(t, given), "U", "")
		require.ErrorContains(t, err, says)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestDecodeTakesBase64AsPeoplePasteIt(t *testing.T) {
	t.Parallel()
	random := rand.NewChaCha8([32]byte{1})
	for size := range 30 {
		image := make([]byte, 200+size)
		_, _ = random.Read(image)
		packed := zipped(t, image)
		standard := base64.StdEncoding.EncodeToString(packed)
		for _, text := range []string{
			standard, regexp.MustCompile(".{76}").ReplaceAllString(standard, "$0\r\n  ") + "\n",
			base64.RawURLEncoding.EncodeToString(packed), "\ufeff\"" + standard + `"`,
		} {
			got, err := Decode(text)
			require.NoError(t, err)
			assert.Equal(t, image, got)
		}
	}
}

func TestDecodeNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	for says, text := range map[string]string{
		"not base64":         "#cloud-config",
		"not gzip":           base64.StdEncoding.EncodeToString([]byte("an ISO that was not packed")),
		"cut short":          base64.StdEncoding.EncodeToString(zipped(t, []byte("an ISO"))[:15]),
		"larger than 64 MiB": base64.StdEncoding.EncodeToString(bytes.Repeat(zipped(t, make([]byte, 1<<20)), 65)),
	} {
		_, err := Decode(text)
		assert.ErrorContains(t, err, says)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(base64.StdEncoding.EncodeToString(zipped(f, []byte("an ISO"))))
	f.Fuzz(func(t *testing.T, text string) {
		if image, err := Decode(text); err == nil {
			again, err := Decode(text + "\r\n")
			require.NoError(t, err)
			assert.Equal(t, image, again)
		}
	})
}
