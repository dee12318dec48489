package sim

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type formPart struct{ name, fileName, contentType, content string }

func parameters(text string) formPart { return formPart{parametersPart, "", "application/json", text} }

func imageFile(content string) formPart {
	return formPart{filePart, "image.bin", "application/octet-stream", content}
}

func pushRequest(t *testing.T, address string, parts ...formPart) *http.Request {
	t.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for _, part := range parts {
		w, err := form.CreatePart(textproto.MIMEHeader{
			"Content-Disposition": {fmt.Sprintf("form-data; name=%q; filename=%q", part.name, part.fileName)},
			"Content-Type":        {part.contentType},
		})
		require.NoError(t, err)
		_, _ = io.WriteString(w, part.content)
	}
	require.NoError(t, form.Close())
	r, err := http.NewRequestWithContext(t.Context(), http.MethodPost, address+pushPath, &body)
	require.NoError(t, err)
	r.Header.Set("Content-Type", form.FormDataContentType())
	return r
}

// send is for the requests that call cannot make.
func (b bench) send(r *http.Request) (answer, error) {
	r.SetBasicAuth("admin", "password")
	return roundTrip(nil, r)
}

func takesOnlyPushes(b bench) {
	send := func(r *http.Request) answer {
		got, err := b.send(r)
		require.NoError(b.t, err)
		return got
	}
	assert.Equal(b.t, pushPath, b.read(updateServicePath).body["MultipartHttpPushUri"])
	assert.NotContains(b.t, b.read(updateServicePath).text, "SimpleUpdate")
	b.refuses(b.flash(NICFirmware, "2"), http.StatusNotFound, "")
	b.refuses(b.call(http.MethodPost, pushPath, object{}), http.StatusUnsupportedMediaType, "Content-Type")

	content := "2.0\n" + strings.Repeat("x", 2*maxRedfishBody)
	file := imageFile(content)
	for words, parts := range map[string][]formPart{
		"first part":      {file, parameters("{}")},
		"second part":     {parameters("{}"), {filePart, "", file.contentType, "2.0"}},
		"must end":        {parameters("{}"), file, file},
		"MalformedJSON":   {parameters("[]"), file},
		"PropertyUnknown": {parameters(`{"ImageURI": ""}`), file},
		"/nowhere":        {parameters(`{"Targets": ["/nowhere"]}`), file},
	} {
		b.refuses(send(pushRequest(b.t, b.Address(), parts...)), http.StatusBadRequest, words)
	}
	chunked := pushRequest(b.t, b.Address(), parameters("{}"), file)
	chunked.ContentLength = -1
	b.refuses(send(chunked), http.StatusLengthRequired, "Content-Length")

	begun := send(pushRequest(b.t, b.Address(), parameters(`{"Targets": ["`+adapterPath+`"]}`), file))
	got, sum := b.reaches(begun, taskCompleted), fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
	want := Update{FileName: "image.bin", SHA256: sum, Component: NICFirmware, Version: "2.0"}
	assert.Equal(b.t, []Update{want}, got.Updates)
	assert.Equal(b.t, []any{"2.0", 1}, []any{got.StagedFirmware[NICFirmware], got.UpdateRequests})
}

func TestADownloadedImageIsRecorded(t *testing.T) {
	t.Parallel()
	b := installedBench(t)
	image := b.rack.FirmwareImage(BIOSFirmware, "2.0")
	got := b.reaches(b.call(http.MethodPost, simpleUpdatePath, object{"ImageURI": image.URL}), taskCompleted)
	assert.Equal(t, []Update{{image.URL, "bios-2.0.bin", image.SHA256, BIOSFirmware, "2.0"}}, got.Updates)
}

func TestAPushIsReadWholeOrRefused(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		content := make([]byte, 1+random.IntN(10000))
		for i := range content {
			content[i] = "\r\n-a\x00"[random.IntN(5)]
		}
		r := pushRequest(t, "http://127.0.0.1", parameters("{}"), imageFile(string(content)))
		cut := random.IntN(2) == 0
		if cut { // before the end of the closing boundary
			r.Body = io.NopCloser(io.LimitReader(r.Body, random.Int64N(r.ContentLength-2)))
		}
		got := readPush(r)
		require.Equal(t, cut, got.refusal.status != 0)
		if !cut {
			require.Equal(t, fmt.Sprintf("%x", sha256.Sum256(content)), got.image.sha256)
		}
	}
}
