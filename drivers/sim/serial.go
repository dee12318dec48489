package sim

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"sync"
)

const (
	// maxUnread is how much a client may lag. Later output is lost, as in a BMC's overrun. Noise does not count.
	maxUnread = 4 << 20
	// maxTypedKept is how much of the input SerialInput remembers.
	maxTypedKept = 1 << 20
)

// serialPort is a machine's serial port. It keeps no output: what nobody is attached for is lost.
type serialPort struct {
	mu      sync.Mutex // may be taken with the machine's held
	clients []*serialClient
	typed   []byte
}

// serialClient is one attachment. The port's mutex guards its fields.
type serialClient struct {
	machine *Machine
	changed *sync.Cond
	unread  []io.Reader
	size    int // of the unread text
	closed  bool
}

// AttachSerial connects to the machine's serial port, as a BMC's console does. Read gives what the machine prints from
// now on, and io.EOF after Close. Write types at the machine, and never blocks. Any number of clients may attach, so a
// front end enforces its own limit. It does not need m.mu, and may be called with it held.
func (m *Machine) AttachSerial() io.ReadWriteCloser { return m.attachSerial() }

func (m *Machine) attachSerial() *serialClient {
	m.serial.mu.Lock()
	defer m.serial.mu.Unlock()
	client := &serialClient{machine: m, changed: sync.NewCond(&m.serial.mu)}
	m.serial.clients = append(m.serial.clients, client)
	return client
}

// SerialClients returns how many clients are attached to the serial port.
func (m *Machine) SerialClients() int {
	m.serial.mu.Lock()
	defer m.serial.mu.Unlock()
	return len(m.serial.clients)
}

// SerialInput returns the last MiB that was typed at the machine, whether it was on or off.
func (m *Machine) SerialInput() string {
	m.serial.mu.Lock()
	defer m.serial.mu.Unlock()
	return string(m.serial.typed)
}

// PrintSerial sends any bytes out of the serial port, unchanged.
func (m *Machine) PrintSerial(text string) { m.serial.printf("%s", text) }

// PrintSerialNoise prints size bytes of numbered lines. They are made as they are read, so any size costs no memory.
func (m *Machine) PrintSerialNoise(size int64) {
	m.serial.mu.Lock()
	defer m.serial.mu.Unlock()
	for _, client := range m.serial.clients {
		client.unread = append(client.unread, io.LimitReader(&noise{}, size))
		client.changed.Broadcast()
	}
}

func (p *serialPort) printf(format string, arguments ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.clients) == 0 {
		return
	}
	text := fmt.Appendf(nil, format, arguments...)
	for _, client := range p.clients {
		if client.size+len(text) <= maxUnread {
			client.unread, client.size = append(client.unread, bytes.NewReader(text)), client.size+len(text)
			client.changed.Broadcast()
		}
	}
}

func (c *serialClient) Read(buffer []byte) (int, error) { return c.read(buffer, true) }

func (c *serialClient) read(buffer []byte, wait bool) (int, error) {
	c.machine.serial.mu.Lock()
	defer c.machine.serial.mu.Unlock()
	filled := 0
	for filled < len(buffer) && (wait && filled == 0 || len(c.unread) > 0) {
		switch {
		case c.closed:
			return 0, io.EOF
		case len(c.unread) == 0:
			c.changed.Wait()
			continue
		}
		n, err := c.unread[0].Read(buffer[filled:])
		filled += n
		if _, isText := c.unread[0].(*bytes.Reader); isText {
			c.size -= n
		}
		if err != nil {
			c.unread = c.unread[1:]
		}
	}
	return filled, nil
}

// Write types at the machine. One that is on echoes, and adds a line feed to a carriage return as a terminal does.
func (c *serialClient) Write(typed []byte) (int, error) {
	m := c.machine
	m.serial.mu.Lock()
	closed := c.closed
	if !closed {
		m.serial.typed = append(m.serial.typed, typed...)
		m.serial.typed = m.serial.typed[max(0, len(m.serial.typed)-maxTypedKept):]
	}
	m.serial.mu.Unlock()
	if closed {
		return 0, io.ErrClosedPipe
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.isOn() {
		m.serial.printf("%s", bytes.ReplaceAll(typed, []byte("\r"), []byte("\r\n")))
	}
	return len(typed), nil
}

func (c *serialClient) Close() error {
	port := &c.machine.serial
	port.mu.Lock()
	defer port.mu.Unlock()
	port.clients = slices.DeleteFunc(port.clients, func(other *serialClient) bool { return other == c })
	c.closed, c.unread = true, nil
	c.changed.Broadcast()
	return nil
}

// noise is an endless flood of a driver's complaints.
type noise struct {
	lines int
	rest  bytes.Buffer
}

func (n *noise) Read(buffer []byte) (int, error) {
	for n.rest.Len() < len(buffer) {
		n.lines++
		fmt.Fprintf(&n.rest, "pcieport 0000:00:1c.0: AER: Corrected error received, number %d\r\n", n.lines)
	}
	return n.rest.Read(buffer)
}
