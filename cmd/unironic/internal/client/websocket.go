package client

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/coder/websocket"
)

const handshakeTimeout = 30 * time.Second

// Dial opens a WebSocket, and fails with the same errors as a request. It calls pinged for each of the server's pings.
func (c *Client) Dial(ctx context.Context, path string, pinged func()) (*websocket.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	handshake := &http.Request{Header: http.Header{}}
	if err := c.identify(ctx, handshake); err != nil {
		return nil, err
	}
	conn, response, err := websocket.Dial(ctx, c.root+path, &websocket.DialOptions{
		HTTPClient: c.http, HTTPHeader: handshake.Header,
		OnPingReceived: func(context.Context, []byte) bool { pinged(); return true },
	})
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, c.unreachable(failure.Err)
	} else if err != nil && response != nil && response.StatusCode != http.StatusSwitchingProtocols {
		defer response.Body.Close()
		return nil, c.refusal(response)
	}
	return conn, err
}
