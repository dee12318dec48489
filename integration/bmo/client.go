package bmo

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"unironic/integration/await"
)

// Client talks to kube-apiserver or to unironic.
type Client struct {
	URL    string
	header http.Header
	http   *http.Client
}

func NewClient(url string, trusted Certificate, header http.Header) *Client {
	transport := &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: trusted.Pool}, ResponseHeaderTimeout: await.StallLimit,
		MaxIdleConnsPerHost: 32,
	}
	return &Client{URL: url, header: header, http: &http.Client{Transport: transport}}
}

// Disconnect drops the connections to a server that was killed.
func (c *Client) Disconnect() { c.http.CloseIdleConnections() }

// Call decodes the answer, unless into is nil.
func (c *Client) Call(status int, method, path string, into any) error {
	return c.Send(status, method, path, "", "", into)
}

func (c *Client) Send(status int, method, path, contentType, body string, into any) error {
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

func (c *Client) open(status int, method, path, contentType, body string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(context.Background(), method, c.URL+path, strings.NewReader(body))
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
