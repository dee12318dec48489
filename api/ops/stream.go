package ops

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"time"

	"unironic/api/rest"
	"unironic/db/model"
	"unironic/internal/access"
	"unironic/internal/openfiles"
	"unironic/internal/stall"
)

const (
	// keepAlive is how often a stream sends a sign of life. Its client's login is checked again before all that it sends.
	keepAlive = 15 * time.Second
	// streamWriteTimeout ends the stream of a client that does not read.
	streamWriteTimeout = 30 * time.Second
	// notOpened stands for the head of a feed that has not yet found it.
	notOpened = math.MaxInt64
)

var eventID = rest.LooseInteger(0, math.MaxInt64)

func (h *Handlers) streamRoute() rest.Route {
	return rest.Route{
		Method: http.MethodGet, Pattern: "/unironic/events", Rule: access.Browse,
		Status: http.StatusOK, Args: rest.Members{"after": eventID, "alive": rest.LooseBool}, Handle: h.openStream,
	}
}

// stream sends the history as server-sent events.
type stream struct {
	handlers *Handlers
	request  *rest.Request
	// positioned means that the client named a position. Otherwise it starts at the feed's head.
	position   int64
	positioned bool
	greeting   string
	// opened is the feed's head when the stream began. A handover after that ends the stream of the former holder.
	opened int64
	ended  bool
}

func (h *Handlers) openStream(r *rest.Request) (any, error) {
	if header := r.HTTP.Header.Get("Last-Event-Id"); header != "" {
		var err error
		if r.Args["after"], err = eventID("Last-Event-ID", header); err != nil {
			return nil, err
		}
	}
	s := &stream{
		handlers: h, request: r, position: r.Args.Number("after"), positioned: r.Args.Has("after"), greeting: "ready",
		opened: notOpened,
	}
	unknown, err := h.scope(r).EventIsUnknown(r.Ctx, s.position)
	if err != nil {
		return nil, err
	}
	if unknown {
		s.positioned, s.greeting = false, "reset"
	}
	if !openfiles.MayLinger(r.HTTP.Context()) {
		return nil, model.Refuse(model.Unavailable,
			"This process's limit on open files leaves no room for another event stream. Try again later.")
	}
	if err := h.feed.join(); err != nil {
		return nil, err
	}
	return http.HandlerFunc(s.serve), nil
}

func (s *stream) serve(w http.ResponseWriter, r *http.Request) {
	defer s.handlers.feed.leave()
	ctx, cancel := s.handlers.untilShutdown(r)
	defer cancel()
	w.Header().Set("Content-Type", rest.EventStreamType)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no") // nginx would hold events back

	// An error just ends the stream: the client reconnects with the last id that it got.
	out, checked := []byte("retry: 2000\n\n"), time.Now()
	for ctx.Err() == nil && !s.ended {
		var err error
		if out, err = s.appendEvents(ctx, out); err != nil {
			s.request.Log.Debug().Err(err).Str("request_id", s.request.ID).Msg("an event stream ends")
			return
		}
		if time.Since(checked) >= s.handlers.keepAlive {
			if s.handlers.guard.Authorize(s.request) != nil {
				return
			}
			out, checked = append(out, s.signOfLife()...), time.Now()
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

// signOfLife is a comment line, or an event for a client that asks: a browser hides comments from its page.
func (s *stream) signOfLife() string {
	if s.request.Args.Flag("alive") {
		return "event: alive\ndata: {}\n\n"
	}
	return ":\n\n"
}

func (s *stream) appendEvents(ctx context.Context, out []byte) ([]byte, error) {
	if s.opened == notOpened {
		seen, err := s.handlers.feed.snapshot(ctx)
		if err != nil || !seen.started && !s.positioned {
			return out, err
		}
		if seen.started {
			s.opened = seen.head
		}
		if !s.positioned {
			s.position = seen.head
		}
	}
	if s.greeting != "" {
		out, s.greeting = fmt.Appendf(out, "event: %s\nid: %d\ndata: {}\n\n", s.greeting, s.position), ""
	}
	events, position, err := s.handlers.feed.after(ctx, s.position)
	if len(events) > 0 {
		if err := s.handlers.guard.Authorize(s.request); err != nil {
			return out, err
		}
	}
	scope, rights := s.handlers.scope(s.request), s.request.Rights
	for _, event := range events {
		if scope.SeesEvent(event) {
			out = fmt.Appendf(out, "event: history\nid: %d\ndata: %s\n\n", event.ID, FullEventForm.Render(s.request, event))
		} else if rights.May(access.ReadNode, event.Holders) { // A lessee is told only that it should look again.
			out = fmt.Appendf(out, "event: changed\nid: %d\ndata: {}\n\n", event.ID)
		}
		if s.ended = event.ID > s.opened && rights.System == 0 && rights.In(event.FormerHolder()) != 0; s.ended {
			break
		}
	}
	s.position = position
	return out, err
}

// send gives each write a deadline of its own, in place of the server's for the whole answer.
func send(w http.ResponseWriter, data []byte) error {
	if _, err := stall.Limit(w, streamWriteTimeout).Write(data); err != nil {
		return err
	}
	return http.NewResponseController(w).Flush()
}

// untilShutdown returns the request's context, which also ends when its server begins to shut down.
// A shutdown waits for running requests, and a stream would never end by itself.
func (h *Handlers) untilShutdown(r *http.Request) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(r.Context())
	listening, ok := ctx.Value(http.ServerContextKey).(*http.Server)
	if !ok {
		return ctx, cancel
	}
	running, end := context.WithCancel(context.Background())
	known, loaded := h.shutdowns.LoadOrStore(listening, running)
	if loaded {
		end()
	} else {
		listening.RegisterOnShutdown(end)
	}
	forget := context.AfterFunc(known.(context.Context), cancel)
	return ctx, func() { forget(); cancel() }
}
