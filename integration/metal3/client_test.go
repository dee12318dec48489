//go:build metal3

package metal3

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"unironic/integration/await"
)

// client talks to kube-apiserver or to unironic.
type client struct {
	url    string
	header http.Header
	http   *http.Client
}

func newClient(url string, trusted certificate, header http.Header) *client {
	transport := &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: trusted.pool}, ResponseHeaderTimeout: await.StallLimit,
		MaxIdleConnsPerHost: 32,
	}
	return &client{url: url, header: header, http: &http.Client{Transport: transport}}
}

// call decodes the answer, unless into is nil.
func (c *client) call(status int, method, path string, into any) error {
	return c.send(status, method, path, "", "", into)
}

func (c *client) send(status int, method, path, contentType, body string, into any) error {
	answer, err := c.open(status, method, path, contentType, body)
	if err != nil {
		return err
	}
	defer answer.Close()
	content, err := io.ReadAll(answer)
	if err != nil || into == nil {
		return err
	}
	return json.Unmarshal(content, into)
}

func (c *client) open(status int, method, path, contentType, body string) (io.ReadCloser, error) {
	request, err := http.NewRequest(method, c.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = c.header.Clone()
	if contentType != "" {
		request.Header.Set("Content-Type", contentType)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != status {
		defer response.Body.Close()
		complaint, _ := io.ReadAll(response.Body)
		return nil, fmt.Errorf("%s %s: %s: %s", method, path, response.Status, complaint)
	}
	return response.Body, nil
}
