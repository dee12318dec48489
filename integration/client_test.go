package integration

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"unironic/integration/await"
)

const userAgent = "integration-test/1.0"

type object = map[string]any

// client speaks to the API, at its newest version unless told otherwise.
type client struct {
	t              testing.TB
	url, version   string
	http           *http.Client
	user, password string
	token          string
}

func newClient(t testing.TB, url string) *client {
	transport := &http.Transport{MaxIdleConnsPerHost: 256}
	t.Cleanup(transport.CloseIdleConnections)
	return &client{
		t: t, url: url, version: "latest", http: &http.Client{Transport: transport, Timeout: await.StallLimit},
	}
}

type answer struct {
	t      testing.TB
	status int
	header http.Header
	body   []byte
}

func (c *client) send(method, path string, body []byte) (*http.Response, error) {
	request, err := http.NewRequest(method, c.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("X-OpenStack-Ironic-API-Version", c.version)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", userAgent)
	if c.user != "" {
		request.SetBasicAuth(c.user, c.password)
	}
	if c.token != "" {
		request.Header.Set("X-Auth-Token", c.token)
	}
	return c.http.Do(request)
}

// try sends a body as JSON, or as it is if it is bytes.
func (c *client) try(method, path string, body any) (answer, error) {
	encoded, raw := body.([]byte)
	if !raw && body != nil {
		var err error
		if encoded, err = json.Marshal(body); err != nil {
			return answer{}, err
		}
	}
	response, err := c.send(method, path, encoded)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return answer{t: c.t, status: response.StatusCode, header: response.Header, body: content}, err
}

func (c *client) expect(status int, method, path string, body any) answer {
	c.t.Helper()
	got, err := c.try(method, path, body)
	require.NoError(c.t, err)
	require.Equal(c.t, status, got.status, "%s %s: %s", method, path, got.body)
	return got
}

// insist is expect, but repeats a request that is refused for want of a conductor, as every client does.
func (c *client) insist(status int, method, path string, body any) (got answer) {
	c.t.Helper()
	await.Until(c.t, func() (err error) {
		got, err = c.try(method, path, body)
		require.NoError(c.t, err)
		return await.Check(got.status != 503, "%s %s: %s", method, path, got.body)
	})
	require.Equal(c.t, status, got.status, "%s %s: %s", method, path, got.body)
	return got
}

// check is expect for use inside await.Until: it returns an error where expect fails the test.
func (c *client) check(status int, method, path string, body any) (answer, error) {
	got, err := c.try(method, path, body)
	if err == nil && got.status != status {
		err = fmt.Errorf("%s %s: %d %s", method, path, got.status, got.body)
	}
	return got, err
}

func (a answer) into(value any) {
	a.t.Helper()
	require.NoError(a.t, json.Unmarshal(a.body, value), "%s", a.body)
}

// fault returns the message of an error answer.
func (a answer) fault() string {
	var outer struct {
		Message string `json:"error_message"`
	}
	var inner struct {
		Text string `json:"faultstring"`
	}
	a.into(&outer)
	require.NoError(a.t, json.Unmarshal([]byte(outer.Message), &inner))
	return inner.Text
}
