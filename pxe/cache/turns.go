package cache

import (
	"context"
	"io"
	"net/url"

	"unironic/internal/openfiles"
)

// getInTurn is getHTTP once the gate has files for the socket and the download. They are held until the body is closed.
func (o *origins) getInTurn(ctx context.Context, target *url.URL, ask request) (answer, error) {
	if o.sockets == nil {
		return o.getHTTP(ctx, target, ask)
	}
	answered, ended := make(chan answer), make(chan error, 1)
	go func() {
		ended <- o.sockets.DoWithFiles(ctx, target.Host, 1, func(ctx context.Context, turn *openfiles.Turn) error {
			got, err := o.getHTTP(ctx, target, ask)
			if err != nil {
				return err
			}
			if err := turn.Keep(); err != nil {
				_ = got.body.Close()
				return err
			}
			open, closed := context.WithCancel(context.Background())
			got.body = heldBody{got.body, closed}
			answered <- got
			<-open.Done()
			return nil
		})
	}()
	select {
	case got := <-answered:
		return got, nil
	case err := <-ended:
		return answer{}, err
	}
}

type heldBody struct {
	io.ReadCloser

	release func()
}

func (b heldBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
