package rest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/internal/access"
	"unironic/internal/budget"
)

// serverOf serves one route at /, for GET unless it names a method.
func serverOf(t *testing.T, admitted *budget.Budget, route Route) *Server {
	route.Pattern, route.Rule, route.Status, route.Document = "/", access.Open, http.StatusOK, true
	if route.Method == "" {
		route.Method = http.MethodGet
	}
	server, err := NewServer(Config{Budget: admitted, Authorize: func(*Request) error { return nil }}, []Route{route})
	require.NoError(t, err)
	return server
}

func listening(t *testing.T, admitted *budget.Budget, route Route) *httptest.Server {
	server := httptest.NewServer(serverOf(t, admitted, route))
	t.Cleanup(server.Close)
	return server
}

var upload = Route{Method: http.MethodPost, MaxBody: 96 * MiB, Handle: func(*Request) (any, error) { return nil, nil }}

func post(t *testing.T, url string, body io.Reader) (status int, retryAfter, answer string) {
	response, err := http.Post(url, jsonType, body)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, response.Header.Get("Retry-After"), string(text)
}

// stalled sends text on a connection of its own, and does nothing more.
func stalled(t *testing.T, server *httptest.Server, text string) net.Conn {
	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	_, err = io.WriteString(conn, text)
	require.NoError(t, err)
	return conn
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, 2*time.Minute, 5*time.Millisecond)
}

func quoted(size int) io.Reader { return strings.NewReader(`"` + strings.Repeat("a", size) + `"`) }

func TestARequestWhoseTurnDoesNotComeGetsA503(t *testing.T) {
	t.Parallel()
	for name, poolOf := range map[string]func(*budget.Budget) *budget.Pool{
		"to arrive":     func(b *budget.Budget) *budget.Pool { return b.Incoming },
		"to be decoded": func(b *budget.Budget) *budget.Pool { return b.Work },
	} {
		admitted := budget.New(10 * time.Millisecond)
		server, other := listening(t, admitted, upload), poolOf(admitted).Open()
		require.NoError(t, other.Grow(t.Context(), 1<<30))

		status, retryAfter, text := post(t, server.URL, quoted(3*MiB))
		assert.Equal(t, http.StatusServiceUnavailable, status, name)
		assert.Equal(t, "10", retryAfter, name)
		assert.Contains(t, text, "other large requests", name)
		for _, size := range []int{10, 200 << 10} {
			status, _, _ = post(t, server.URL, quoted(size))
			assert.Equal(t, http.StatusOK, status, "a smaller request does not queue behind large ones")
		}

		other.Release()
		status, _, _ = post(t, server.URL, quoted(3*MiB))
		assert.Equal(t, http.StatusOK, status, name)
		eventually(t, func() bool { return admitted.Held() == 0 })
	}
}

func TestAStalledUploadYieldsItsMemory(t *testing.T) {
	t.Parallel()
	admitted := budget.New(budget.DefaultWait)
	server := listening(t, admitted, upload)
	conn := stalled(t, server, fmt.Sprintf("POST / HTTP/1.1\r\nHost: h\r\nContent-Length: %d\r\n\r\n%s",
		96*MiB, strings.Repeat(" ", 2*budget.FreeTransfer)))
	eventually(t, func() bool { return admitted.Incoming.Held() == 96*MiB })

	status, _, _ := post(t, server.URL, io.MultiReader(quoted(MiB))) // of unknown length, so it counts as 96 MiB too
	assert.Equal(t, http.StatusOK, status)
	cutOff, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	defer cutOff.Body.Close()
	assert.Equal(t, http.StatusRequestTimeout, cutOff.StatusCode)
}

func TestAClientThatDoesNotReadYieldsItsMemory(t *testing.T) {
	t.Parallel()
	admitted, content := budget.New(budget.DefaultWait), make([]byte, 32*MiB) // more than a socket buffers
	server := listening(t, admitted, Route{Handle: func(*Request) (any, error) { return File{"text/plain", content}, nil }})
	conn := stalled(t, server, "GET / HTTP/1.1\r\nHost: h\r\n\r\n")
	eventually(t, func() bool { return admitted.Outgoing.Held() > 0 })

	response, err := http.Get(server.URL)
	require.NoError(t, err)
	defer response.Body.Close()
	size, err := io.Copy(io.Discard, response.Body)
	require.NoError(t, err)
	assert.EqualValues(t, len(content), size)

	cutOff, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	defer cutOff.Body.Close()
	_, err = io.Copy(io.Discard, cutOff.Body)
	assert.Error(t, err)
}

// failingCursor has one item in each batch, and fails after some.
type failingCursor struct {
	good int
}

func (*failingCursor) Keys() []string { return []string{"a", "b", "c"} }
func (*failingCursor) More() bool     { return true }

func (c *failingCursor) Next(_ context.Context, _ bool, visit func(*string)) error {
	if c.good--; c.good < 0 {
		return errors.New("the database has gone")
	}
	visit(new(strings.Repeat("a", 16<<10)))
	return nil
}

func TestAListThatFailsNeverLooksComplete(t *testing.T) {
	t.Parallel()
	list := List[string, bool]{Path: "things", Form: &Form[string]{Fields: []Field[string]{
		{Name: "uuid", Value: Plain(nil, func(item *string) *string { return item })},
	}}}
	for good, status := range map[int]int{0: http.StatusInternalServerError, 2: http.StatusOK} {
		server := listening(t, nil, Route{Handle: func(r *Request) (any, error) {
			return list.Serve(r, func(*Request, Page, []bool) (Cursor[string], error) { return &failingCursor{good}, nil })
		}})
		response, err := http.Get(server.URL)
		require.NoError(t, err)
		text, err := io.ReadAll(response.Body)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, status, response.StatusCode)
		if status == http.StatusOK {
			assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
			assert.NotContains(t, string(text), "]")
		}
	}
}
