package api

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"time"

	"unironic/db/model"
)

const (
	eventStreamType = "text/event-stream"
	// keepAlive is how often a quiet stream says something, and its password is checked again.
	keepAlive = 15 * time.Second
	// streamWritePatience ends the stream of a client that does not read.
	streamWritePatience = 30 * time.Second
)

var eventID = looseInteger(0, math.MaxInt64)

func streamRoute() route {
	return route{method: http.MethodGet, pattern: "/unironic/events", status: http.StatusOK, takes: members{"after": eventID}, handle: openStream}
}

// stream sends the history as server-sent events.
type stream struct {
	*call
	// position is the id of the last event sent. Unless resumes, it is yet to be set to the feed's head.
	position int64
	resumes  bool
	greeting string
}

func openStream(c *call) (any, error) {
	if header := c.request.Header.Get("Last-Event-Id"); header != "" {
		var err error
		if c.args["after"], err = eventID("Last-Event-ID", header); err != nil {
			return nil, err
		}
	}
	s := &stream{call: c, position: c.args.number("after"), resumes: c.args.has("after"), greeting: "ready"}
	last, err := c.store.LastEventID(c.ctx)
	if err != nil {
		return nil, err
	}
	// The id is another database's, or from after the backup that this one was restored from.
	if s.position > last {
		s.resumes, s.greeting = false, "reset"
	}
	if !c.feed.join() {
		return nil, model.Refuse(model.Unavailable, "This process already serves %d event streams. Try again later.", maxStreams)
	}
	return http.HandlerFunc(s.serve), nil
}

func (s *stream) serve(w http.ResponseWriter, r *http.Request) {
	defer s.feed.leave()
	ctx, cancel := s.untilShutdown(r)
	defer cancel()
	w.Header().Set("Content-Type", eventStreamType)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no") // nginx would hold events back

	// Whatever ends it, the client comes back with the last id that it got.
	out, checked := []byte("retry: 2000\n\n"), time.Now()
	for ctx.Err() == nil {
		var err error
		if out, err = s.appendNews(ctx, out); err != nil {
			s.log.Debug().Err(err).Str("request_id", s.requestID).Msg("an event stream ends")
			return
		}
		if time.Since(checked) >= keepAlive {
			if s.authorize() != nil {
				return
			}
			out, checked = append(out, ":\n\n"...), time.Now()
		}
		if len(out) == 0 {
			select {
			case <-ctx.Done():
			case <-time.After(feedInterval):
			}
		} else if send(w, out) != nil {
			return
		}
		out = nil
	}
}

func (s *stream) appendNews(ctx context.Context, out []byte) ([]byte, error) {
	if !s.resumes {
		seen, err := s.feed.look(ctx)
		if err != nil || !seen.started {
			return out, err
		}
		s.position, s.resumes = seen.head, true
	}
	if s.greeting != "" {
		out, s.greeting = fmt.Appendf(out, "event: %s\nid: %d\ndata: {}\n\n", s.greeting, s.position), ""
	}
	events, position, err := s.feed.after(ctx, s.position)
	for _, event := range events {
		out = fmt.Appendf(out, "event: history\nid: %d\ndata: %s\n\n", event.ID, fullHistory.render(s.call, event))
	}
	s.position = position
	return out, err
}

// send gives each write a deadline of its own, in place of the server's for the whole answer.
func send(w http.ResponseWriter, data []byte) error {
	control := http.NewResponseController(w)
	if err := control.SetWriteDeadline(time.Now().Add(streamWritePatience)); err != nil {
		return err
	}
	if _, err := w.Write(data); err != nil {
		return err
	}
	return control.Flush()
}

// untilShutdown returns the request's context, which also ends when its server begins to shut down:
// that waits for running requests, and would wait for a stream in vain.
func (s *server) untilShutdown(r *http.Request) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(r.Context())
	listening, ok := ctx.Value(http.ServerContextKey).(*http.Server)
	if !ok {
		return ctx, cancel
	}
	running, end := context.WithCancel(context.Background())
	known, loaded := s.running.LoadOrStore(listening, running)
	if loaded {
		end()
	} else {
		listening.RegisterOnShutdown(end)
	}
	forget := context.AfterFunc(known.(context.Context), cancel)
	return ctx, func() { forget(); cancel() }
}
