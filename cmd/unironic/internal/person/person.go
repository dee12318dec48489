// Package person talks to whoever runs a command: questions, remarks and a status line.
package person

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"unironic/cmd/unironic/internal/screen"
)

// Person is whoever runs the command. All that is said to them goes to standard error, apart from the report.
type Person struct {
	// keyboard is nil if the input is no terminal. One reader serves all questions, so that nothing typed ahead is lost.
	keyboard *term.Terminal
	input    int
	in       io.Reader

	mu          sync.Mutex
	out         io.Writer
	watching    bool
	statusShown bool
}

func At(in io.Reader, out io.Writer) *Person {
	p := &Person{in: in, out: out}
	if file, ok := out.(*os.File); ok {
		p.watching = term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
	}
	if file, ok := in.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		p.input, p.keyboard = int(file.Fd()), term.NewTerminal(struct {
			io.Reader
			io.Writer
		}{in, out}, "")
	}
	return p
}

// CanAnswer reports whether the input is a terminal.
func (p *Person) CanAnswer() bool { return p.keyboard != nil }

// Watches reports whether the output is a terminal that can redraw a line.
func (p *Person) Watches() bool { return p.watching }

func (p *Person) Ask(question string) (string, error) {
	p.keyboard.SetPrompt(question)
	answer, err := p.read(p.keyboard.ReadLine)
	return strings.TrimSpace(answer), err
}

// Agrees asks whether to go ahead. Input that is no terminal may never end, so it has only so long to answer.
func (p *Person) Agrees(ctx context.Context, patience time.Duration) bool {
	const question = "Go ahead? [y/N] "
	var answer string
	if p.CanAnswer() {
		answer, _ = p.Ask(question) // No answer is a no.
	} else {
		p.Tell(question)
		lines := make(chan string, 1)
		go func() { // A read cannot be cancelled, so this may last until the process ends.
			input := bufio.NewScanner(p.in)
			input.Scan()
			lines <- input.Text()
		}()
		select {
		case answer = <-lines:
		case <-time.After(patience):
		case <-ctx.Done():
		}
	}
	answer = strings.ToLower(strings.Trim(answer, "\ufeff \t"))
	return answer == "y" || answer == "yes"
}

func (p *Person) AskSecret(question string) (string, error) {
	return p.read(func() (string, error) { return p.keyboard.ReadPassword(question) })
}

// read has the terminal in raw mode, where Ctrl-C ends the question and leaves the echo as it was.
func (p *Person) read(line func() (string, error)) (string, error) {
	before, err := term.MakeRaw(p.input)
	if err != nil {
		return "", fmt.Errorf("ask at the terminal: %w", err)
	}
	answer, err := line()
	_ = term.Restore(p.input, before) // It fails only if the terminal is gone.
	if err != nil {
		p.Tell("")
		return "", errors.New("the question was not answered")
	}
	return answer, nil
}

func (p *Person) Tell(lines ...string) {
	p.Status("")
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, line := range lines {
		fmt.Fprintln(p.out, screen.Printable(line))
	}
}

// Status shows what is being done in one line of a terminal, until the next. An empty text clears it.
func (p *Person) Status(doing string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.statusShown {
		fmt.Fprint(p.out, "\r\x1b[K")
	}
	if p.statusShown = p.watching && doing != ""; p.statusShown {
		fmt.Fprintf(p.out, "%.70s ...", screen.Printable(doing))
	}
}
