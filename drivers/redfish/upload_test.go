package redfish

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers"
)

const (
	testUpdates = "/redfish/v1/updates"
	testPush    = testUpdates + "/push"
	testTask    = "/redfish/v1/tasks/7"
)

// startPushBMC hands uploads to receive before their body has been read, with their number from 1.
func startPushBMC(
	t *testing.T, receive func(b *treeBMC, e *exchange, number int32),
) (*treeBMC, *Machine, *atomic.Int32) {
	t.Helper()
	b, uploads := newTreeBMC(t, plainTree), new(atomic.Int32)
	b.edit(defaultRoot, object{"UpdateService": object{"@odata.id": testUpdates}})
	b.edit(testUpdates, object{"MultipartHttpPushUri": testPush})
	b.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, testPush) {
			receive(b, &exchange{ResponseWriter: w, Request: r}, uploads.Add(1))
		} else {
			b.ServeHTTP(w, r)
		}
	})
	b.Start()
	return b, b.machine(t, newTestPool(t), nil), uploads
}

type pushed struct {
	parameters object
	name       string
	sum        [sha256.Size]byte
}

func readPush(t *testing.T, e *exchange) (got pushed) {
	t.Helper()
	assert.Empty(t, e.TransferEncoding)
	form, err := e.MultipartReader()
	require.NoError(t, err)
	part, err := form.NextPart()
	require.NoError(t, err)
	assert.Equal(t, "UpdateParameters application/json", part.FormName()+" "+part.Header.Get("Content-Type"))
	require.NoError(t, json.NewDecoder(part).Decode(&got.parameters))
	part, err = form.NextPart()
	require.NoError(t, err)
	assert.Equal(t, "UpdateFile application/octet-stream", part.FormName()+" "+part.Header.Get("Content-Type"))
	image, err := io.ReadAll(part)
	require.NoError(t, err)
	_, err = form.NextPart()
	assert.Equal(t, io.EOF, err)
	got.name, got.sum = part.FileName(), sha256.Sum256(image)
	return got
}

func acceptPush(e *exchange) {
	e.ResponseWriter.Header().Set("Location", testTask)
	e.reply(http.StatusAccepted, "")
}

// testFirmware is larger than the sockets' buffers.
func testFirmware() (*io.SectionReader, [sha256.Size]byte) {
	image := make([]byte, 16<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(image)
	return io.NewSectionReader(bytes.NewReader(image), 0, int64(len(image))), sha256.Sum256(image)
}

func TestFirmwareTransport(t *testing.T) {
	b, machine, _ := startPushBMC(t, nil)
	transport, err := machine.FirmwareTransport(t.Context())
	require.NoError(t, err)
	require.Equal(t, drivers.FirmwareByPush, transport)

	b.edit(testUpdates, object{
		"Actions": object{"#UpdateService.SimpleUpdate": object{"target": testUpdates + "/simple"}},
	})
	transport, err = machine.FirmwareTransport(t.Context())
	require.NoError(t, err)
	require.Equal(t, drivers.FirmwareByURL, transport)
	_, err = machine.UpdateFirmware(t.Context(), "", testImage)
	require.NoError(t, err, "the component may be unknown")

	b.edit(testUpdates, object{"Actions": object{"#UpdateService.SimpleUpdate": object{
		"target": testUpdates + "/simple", "TransferProtocol@Redfish.AllowableValues": []any{[]any{"SCP"}},
	}}})
	transport, err = machine.FirmwareTransport(t.Context())
	require.NoError(t, err)
	require.Equal(t, drivers.FirmwareByPush, transport, "our URLs are HTTP")

	b.edit(testUpdates, object{"Actions": nil, "MultipartHttpPushUri": nil})
	_, err = machine.FirmwareTransport(t.Context())
	require.ErrorIs(t, err, drivers.ErrUnsupported)
	require.ErrorContains(t, err, "neither a SimpleUpdate action nor a MultipartHttpPushUri")
}

func TestPushSurvivesAnEarlyRefusalAndARedirect(t *testing.T) {
	image, sum := testFirmware()
	got := make(chan pushed, 1)
	_, machine, _ := startPushBMC(t, func(_ *treeBMC, e *exchange, number int32) {
		switch number {
		case 1:
			e.reply(http.StatusUnauthorized, "")
		case 2:
			http.Redirect(e.ResponseWriter, e.Request, testPush+"/", http.StatusPermanentRedirect)
		default:
			assert.Regexp(t, "^2-", e.Request.Header.Get("X-Auth-Token"), "the second session's")
			got <- readPush(t, e)
			acceptPush(e)
		}
	})
	receipt, err := machine.PushFirmware(t.Context(), "", "dir/BIOS \"2\".EXE", image)
	require.NoError(t, err)
	require.Equal(t, testTask, receipt.Task)
	require.Equal(t, pushed{object{"Targets": []any{}}, "BIOS__2_.EXE", sum}, <-got)
}

func TestPushSuppliesTheParametersThatTheBMCAsksFor(t *testing.T) {
	image := io.NewSectionReader(strings.NewReader("image"), 0, 5)
	_, machine, uploads := startPushBMC(t, func(_ *treeBMC, e *exchange, _ int32) {
		switch parameters := readPush(t, e).parameters; {
		case !assert.ObjectsAreEqual([]any{"/redfish/v1/managers/1"}, parameters["Targets"]):
			e.reply(http.StatusBadRequest, `{"error": {"message": "The property Targets is required."}}`)
		case parameters["@Redfish.OperationApplyTime"] != "Immediate":
			e.reply(http.StatusBadRequest, `{"error": {"message": "@Redfish.OperationApplyTime is required."}}`)
		default:
			acceptPush(e)
		}
	})
	_, err := machine.PushFirmware(t.Context(), drivers.FirmwareBMC, "", image)
	require.NoError(t, err)
	require.EqualValues(t, 3, uploads.Swap(0))

	_, err = machine.PushFirmware(t.Context(), "", "", image)
	require.ErrorContains(t, err, "Targets is required", "a target is never guessed")
	require.EqualValues(t, 1, uploads.Load())
}

func TestPushIsNotRepeatedOnceTheBMCMayHaveIt(t *testing.T) {
	for name, answer := range map[string]func(*exchange){
		"a server error": func(e *exchange) { e.reply(http.StatusInternalServerError, "Targets ApplyTime") },
		"no answer":      func(*exchange) { panic(http.ErrAbortHandler) },
	} {
		t.Run(name, func(t *testing.T) {
			image, _ := testFirmware()
			_, machine, uploads := startPushBMC(t, func(_ *treeBMC, e *exchange, _ int32) {
				readPush(t, e)
				answer(e)
			})
			_, err := machine.PushFirmware(t.Context(), drivers.FirmwareBMC, "bmc.bin", image)
			require.ErrorIs(t, err, drivers.ErrUnreachable)
			require.EqualValues(t, 1, uploads.Load())
		})
	}
}

// slowImage takes its time over each read.
type slowImage struct{ pause time.Duration }

func (s slowImage) ReadAt(p []byte, _ int64) (int, error) {
	time.Sleep(s.pause)
	clear(p)
	return len(p), nil
}

func TestPushIsBoundedByStalls(t *testing.T) {
	t.Parallel()
	over := make(chan struct{})
	defer close(over)
	_, machine, _ := startPushBMC(t, func(_ *treeBMC, e *exchange, number int32) {
		if number > 1 {
			<-over
			return
		}
		readPush(t, e)
		acceptPush(e)
	})
	machine.pool.transport.timeouts.Write = 2 * time.Second
	// At least 64 reads of 32 KiB, so longer than the timeout.
	_, err := machine.PushFirmware(t.Context(), "", "", io.NewSectionReader(slowImage{40 * time.Millisecond}, 0, 2<<20))
	require.NoError(t, err)

	_, err = machine.PushFirmware(t.Context(), "", "", io.NewSectionReader(slowImage{}, 0, 1<<30))
	require.ErrorIs(t, err, drivers.ErrUnreachable)
	require.ErrorContains(t, err, "the upload stalled for 2s")
}

func TestPushDoesNotBlameTheBMCForAShortImage(t *testing.T) {
	_, machine, _ := startPushBMC(t, func(_ *treeBMC, e *exchange, _ int32) {
		_, err := io.Copy(io.Discard, e.Body)
		assert.Error(t, err, "the BMC must see that the upload is incomplete")
	})
	_, err := machine.PushFirmware(t.Context(), "", "", io.NewSectionReader(strings.NewReader("image"), 0, 6))
	require.ErrorContains(t, err, "read the conductor's copy of the image")
	require.False(t, drivers.Retryable(err))
}
