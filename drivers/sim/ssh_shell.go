package sim

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
)

const (
	maxShellLine    = 1 << 10
	maxCommandsKept = 100
)

// sshShell is one SSH session: the BMC's shell, and the console behind it.
type sshShell struct {
	bmc     *sshBMC
	channel ssh.Channel
	// input is closed when the client has gone. unread is what is left of the last piece.
	input  chan []byte
	unread []byte
	// dropped is closed to take the console away.
	dropped    chan struct{}
	hadConsole bool
}

func (b *sshBMC) serveSession(channel ssh.Channel, requests <-chan *ssh.Request) {
	var running sync.WaitGroup
	defer running.Wait()
	defer channel.Close()
	command, started := awaitStart(requests)
	running.Go(func() { ssh.DiscardRequests(requests) })
	if !started {
		return
	}
	shell := &sshShell{bmc: b, channel: channel, input: make(chan []byte)}
	over := make(chan struct{})
	defer close(over)
	running.Go(func() { shell.receive(over) })

	var full bool
	b.change(func() { b.state.Sessions++; full = b.state.Sessions > b.vendor.maxSessions })
	switch {
	case full:
		shell.print("No more sessions are available for this type of connection!\r\n")
	case b.vendor.prompt == "":
		shell.console()
	case command != "":
		shell.run(command)
	default:
		shell.interact()
	}
	b.change(func() { b.state.Sessions-- })
	_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{}))
}

// awaitStart returns the command that the client asks for, or "" for the shell.
func awaitStart(requests <-chan *ssh.Request) (command string, started bool) {
	for request := range requests {
		var exec struct{ Command string }
		starts := request.Type == "shell" || request.Type == "exec" && ssh.Unmarshal(request.Payload, &exec) == nil
		_ = request.Reply(starts || request.Type == "pty-req", nil)
		if starts {
			return exec.Command, true
		}
	}
	return "", false
}

func (s *sshShell) receive(over <-chan struct{}) {
	defer close(s.input)
	buffer := make([]byte, 1<<10)
	for {
		n, err := s.channel.Read(buffer)
		if err != nil {
			return
		}
		select {
		case s.input <- bytes.Clone(buffer[:n]):
		case <-over:
			return
		}
	}
}

// print ignores a failure, which shows as the end of the input.
func (s *sshShell) print(text string) { _, _ = io.WriteString(s.channel, text) }

func (s *sshShell) interact() {
	s.print(s.bmc.vendor.greeting)
	for {
		s.print(s.bmc.vendor.prompt)
		line, more := s.readLine()
		if !more || line == "exit" {
			return
		}
		s.run(line)
	}
}

func (s *sshShell) readLine() (string, bool) {
	var line []byte
	for {
		if len(s.unread) == 0 {
			if s.unread = <-s.input; s.unread == nil {
				return "", false
			}
		}
		key := s.unread[0]
		s.unread = s.unread[1:]
		if s.hadConsole {
			s.bmc.change(func() {
				stray := s.bmc.state.StrayInput + string([]byte{key})
				s.bmc.state.StrayInput = stray[max(0, len(stray)-maxShellLine):]
			})
		}
		switch {
		case key == '\r' || key == '\n':
			s.print("\r\n")
			return strings.TrimSpace(string(line)), true
		case (key == '\b' || key == 0x7f) && len(line) > 0:
			line = line[:len(line)-1]
			s.print("\b \b")
		case key >= ' ' && key < 0x7f && len(line) < maxShellLine:
			line = append(line, key)
			s.print(string(rune(key)))
		}
	}
}

func (s *sshShell) run(command string) {
	if command == "" {
		return
	}
	b := s.bmc
	b.change(func() {
		b.state.Commands = append(b.state.Commands[max(0, len(b.state.Commands)-maxCommandsKept+1):], command)
	})
	switch {
	case slices.Contains(b.vendor.open, command):
		s.console()
	case command == b.vendor.evict:
		b.change(func() { b.state.Evictions += len(b.consoles); b.dropConsoles() })
	case command == "help":
		s.print(strings.Join(slices.Concat(b.vendor.open, []string{b.vendor.evict, "exit", ""}), "\r\n"))
	default:
		s.print(b.vendor.unknown)
	}
}

// console joins the client to the serial port until it escapes, goes or is dropped.
func (s *sshShell) console() {
	b := s.bmc
	var free bool
	b.change(func() {
		if free = len(b.consoles) < b.vendor.maxConsoles; free {
			s.dropped, b.consoles[s] = make(chan struct{}), true
		}
	})
	if !free {
		s.print(b.vendor.inUse)
		return
	}
	s.hadConsole = true
	port := b.machine.AttachSerial()
	s.print(b.vendor.banner)
	var copying sync.WaitGroup
	copying.Go(func() { _, _ = io.Copy(s.channel, port) }) // It ends with either side.
	s.passKeys(port)
	_ = port.Close()
	copying.Wait()
	b.change(func() { delete(b.consoles, s) })
	s.print("\r\n")
}

// passKeys knows its escape however slowly it is typed.
func (s *sshShell) passKeys(port io.Writer) {
	escape := []byte(s.bmc.vendor.escape)
	var earlier []byte
	for {
		keys := slices.Concat(earlier, s.unread)
		if before, after, escapes := bytes.Cut(keys, escape); escapes {
			_, _ = port.Write(before[min(len(earlier), len(before)):]) // It fails only after Close.
			s.unread = after
			s.bmc.change(func() { s.bmc.state.Escapes++ })
			return
		}
		_, _ = port.Write(s.unread)
		earlier, s.unread = keys[max(0, len(keys)-len(escape)+1):], nil
		select {
		case <-s.dropped:
			return
		case s.unread = <-s.input:
			if s.unread == nil {
				return
			}
		}
	}
}
