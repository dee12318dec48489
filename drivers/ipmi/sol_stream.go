package ipmi

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/bougou/go-ipmi/pkg/types"

	"unironic/drivers"
)

const (
	// A BMC drops a session that is silent for a minute, and OpenIPMI does after half of one.
	keepaliveInterval = 10 * time.Second
	// unreadPackets is how much output waits for Read. Beyond that it is not acknowledged, so the BMC holds it back.
	unreadPackets = 256
	// sequenceOffset is where a datagram has its session sequence number.
	sequenceOffset = len(rmcpHeader) + 6
)

// solStream is an active Serial-over-LAN session. One goroutine reads the socket, and another runs the protocol.
type solStream struct {
	session *session
	frames  *lanplus

	printed chan []byte
	unread  []byte // belongs to Read
	typed   chan []byte
	taken   chan struct{}
	writing sync.Mutex

	stop    context.CancelCauseFunc
	ended   <-chan struct{}
	why     func() error
	running sync.WaitGroup

	// The rest belongs to the protocol's goroutine.
	input    solInput
	output   solOutput
	waiting  *waitingOutput
	resend   *time.Timer
	nextPing *time.Timer
	ping     keepalive
}

// waitingOutput is a packet that is acknowledged once there is room for its characters.
type waitingOutput struct {
	packet   solPacket
	datagram uint32
	fresh    []byte
}

// keepalive asks who has the console. That also shows an eviction, which not every BMC announces.
type keepalive struct {
	interval time.Duration
	request  request
	// since is when an unanswered request was first sent, or the BMC was last heard after that.
	since time.Time
	// namedUs is set once the BMC has given our session's id. Only then does another id mean anything.
	namedUs bool
}

func newSOLStream(s *session, interval time.Duration) *solStream {
	return &solStream{
		session: s, printed: make(chan []byte, unreadPackets), typed: make(chan []byte), taken: make(chan struct{}, 1),
		input: solInput{packetSize: safeSOLCharacters, sequence: greeting},
		ping: keepalive{
			interval: interval, request: request{command: types.CommandGetPayloadInstanceInfo, data: solSelector},
		},
	}
}

func (c *solStream) start(parent context.Context) {
	ctx, stop := context.WithCancelCause(parent)
	c.stop, c.ended, c.why = stop, ctx.Done(), func() error { return context.Cause(ctx) }
	lost := func(err error) {
		stop(fmt.Errorf("the serial console at BMC %s: %w", c.session.config.MachineIdentity(), err))
	}
	c.running.Go(func() {
		datagrams := make(chan []byte)
		var reader sync.WaitGroup
		reader.Go(func() { lost(c.receive(ctx, datagrams)) })
		lost(c.run(ctx, datagrams))
		reader.Wait()
		c.release(parent)
	})
}

// SessionID is the BMC's id of the session.
func (c *solStream) SessionID() string { return hex.EncodeToString(c.session.id) }

// Read gives all output that was acknowledged before it gives an error.
func (c *solStream) Read(buffer []byte) (int, error) {
	if len(c.unread) == 0 {
		select {
		case c.unread = <-c.printed:
		case <-c.ended:
			if len(c.printed) == 0 {
				return 0, c.why()
			}
		}
	}
	for len(c.unread) < len(buffer) && len(c.printed) > 0 {
		c.unread = append(c.unread, <-c.printed...)
	}
	n := copy(buffer, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

// Write returns once the BMC has taken the characters. Those that it goes on refusing are dropped.
func (c *solStream) Write(characters []byte) (int, error) {
	if len(characters) == 0 {
		return 0, nil
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	select {
	case c.typed <- bytes.Clone(characters):
	case <-c.ended:
		return 0, c.why()
	}
	select {
	case <-c.taken:
		return len(characters), nil
	case <-c.ended:
		return 0, c.why()
	}
}

func (c *solStream) Close() error {
	c.stop(io.ErrClosedPipe)
	c.running.Wait()
	return nil
}

func (c *solStream) receive(ctx context.Context, datagrams chan<- []byte) error {
	for {
		datagram, err := c.session.link.receive(ctx, time.Time{})
		if err != nil {
			return fmt.Errorf("%w: %w", drivers.ErrUnreachable, err)
		}
		select {
		case datagrams <- datagram:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *solStream) run(ctx context.Context, datagrams <-chan []byte) (err error) {
	defer func() {
		// go-ipmi's ciphers have panicked on damaged datagrams before, and no caller could recover in this goroutine.
		if failure := recover(); failure != nil {
			err = fmt.Errorf("a datagram could not be read: %v", failure)
		}
	}()
	c.resend, c.nextPing = time.NewTimer(0), time.NewTimer(0)
	for err = c.send(solPacket{SequenceNumber: greeting}); err == nil; {
		var room chan<- []byte
		var fresh []byte
		if c.waiting != nil {
			room, fresh = c.printed, c.waiting.fresh
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case datagram := <-datagrams:
			err = c.handle(datagram)
		case room <- fresh:
			err = c.acknowledge(*c.waiting)
		case c.input.unsent = <-c.typed:
			err = c.sendInput()
		case <-c.resend.C:
			err = c.sendInput()
		case <-c.nextPing.C:
			err = c.sendKeepalive()
		}
	}
	return err
}

func (c *solStream) handle(datagram []byte) error {
	var packet solPacket
	if packet.Unpack(c.frames.openPayload(types.PayloadTypeSOL, datagram)) != nil {
		if got, found := c.ping.request.answerIn(c.frames.open(datagram)); found {
			return c.keptAlive(got)
		}
		return nil
	}
	if !c.ping.since.IsZero() {
		c.ping.since = time.Now()
	}
	if pause, ok := c.input.answered(packet, time.Now()); ok && len(c.input.unsent) > 0 {
		c.resend.Reset(pause)
	} else if ok {
		c.taken <- struct{}{}
	}
	if packet.SequenceNumber != 0 {
		if err := c.deliver(packet, binary.LittleEndian.Uint32(datagram[sequenceOffset:])); err != nil {
			return err
		}
	}
	if packet.ControlByte&statusDeactivating != 0 {
		return errSOLEnded
	}
	return nil
}

var errSOLEnded = fmt.Errorf("%w: the BMC or another client has ended the session", drivers.ErrUnreachable)

func (c *solStream) deliver(packet solPacket, datagram uint32) error {
	fresh, current := c.output.fresh(packet, datagram)
	if !current {
		return nil
	}
	output := waitingOutput{packet, datagram, bytes.Clone(fresh)}
	if len(fresh) > 0 {
		select {
		case c.printed <- output.fresh:
		default:
			c.waiting = &output
			return nil
		}
	}
	return c.acknowledge(output)
}

func (c *solStream) acknowledge(output waitingOutput) error {
	c.waiting = nil
	if ack, due := c.output.accept(output.packet, output.datagram, time.Now()); due {
		return c.send(ack)
	}
	return nil
}

func (c *solStream) sendInput() error {
	if len(c.input.unsent) == 0 {
		return nil
	}
	link, packet := c.session.link, c.input.next(time.Now())
	if time.Since(c.input.sentAt) > link.timeout {
		return fmt.Errorf("%w: typed input was not acknowledged in %s", drivers.ErrUnreachable, link.timeout)
	}
	c.resend.Reset(link.interval / 4) // A person is waiting for the echo.
	return c.send(packet)
}

func (c *solStream) sendKeepalive() error {
	s, ping := c.session, &c.ping
	if ping.since.IsZero() {
		s.sequence = (s.sequence + 1) & sequenceMask
		ping.since, ping.request.sequence = time.Now(), s.sequence
	} else if time.Since(ping.since) >= s.link.timeout {
		return fmt.Errorf("%w: %w in %s", drivers.ErrUnreachable, errNoAnswer, s.link.timeout)
	}
	c.nextPing.Reset(s.link.interval)
	datagram, err := c.frames.seal(ping.request.encode())
	if err != nil {
		return err
	}
	return c.transmit(datagram)
}

func (c *solStream) keptAlive(got answer) error {
	ping := &c.ping
	ping.since = time.Time{}
	c.nextPing.Reset(ping.interval)
	if got.code != types.CodeOK || len(got.data) < len(c.session.id) {
		return nil //nolint:nilerr // A refusal is a sign of life too.
	}
	switch holder := binary.LittleEndian.Uint32(got.data); {
	case holder == c.frames.bmcID:
		ping.namedUs = true
	case !ping.namedUs:
	case holder == 0:
		return errSOLEnded
	default:
		return fmt.Errorf("%w: another client has taken it", drivers.ErrConsoleInUse)
	}
	return nil
}

func (c *solStream) seal(packet solPacket) ([]byte, error) {
	c.frames.sequence++
	return c.frames.sealPayload(types.PayloadTypeSOL, packet.Pack())
}

func (c *solStream) send(packet solPacket) error {
	datagram, err := c.seal(packet)
	if err != nil {
		return err
	}
	return c.transmit(datagram)
}

func (c *solStream) transmit(datagram []byte) error {
	if _, err := c.session.link.Write(datagram); err != nil {
		return fmt.Errorf("%w: %w", drivers.ErrUnreachable, err)
	}
	return nil
}
