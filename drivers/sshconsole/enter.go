package sshconsole

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"unironic/drivers"
)

const (
	// maxGreeting is how much is kept of what a shell prints before its prompt.
	maxGreeting = 4 << 10
	// maxRefusal is more than any refusal has. So much output without a prompt is the machine's.
	maxRefusal = 4 << 10
)

// entry is what opening the console has shown.
type entry struct {
	// prompt is "" where there is no shell.
	prompt string
	// output is the machine's so far.
	output []byte
	// confirmed means that the BMC has said that the console is open.
	confirmed bool
	// quitKey, if not empty, is the escape that the BMC has named.
	quitKey string
}

// refusal is the shell's answer to a command, where the prompt came back.
type refusal string

func (r refusal) Error() string { return string(r) }

// enter leads from the shell's greeting to the console.
func (c *Console) enter(ctx context.Context, t *terminal, v vendor) (entry, error) {
	if len(v.prompts) == 0 {
		return entry{confirmed: true}, nil
	}
	// Typing can block too.
	defer context.AfterFunc(ctx, func() { _ = t.client.Close() })()
	prompt, nudged, err := c.awaitPrompt(ctx, t, v)
	if err != nil {
		return entry{}, err
	}
	for i := 0; ; i++ {
		command := v.commands[i]
		// Some shells lose keys that come in one packet.
		for _, key := range []byte(command + "\r") {
			if _, err := t.input.Write([]byte{key}); err != nil {
				return entry{}, c.lost(ctx, "type "+command, err)
			}
		}
		entered, err := c.awaitConsole(ctx, t, v, answer{prompt: prompt, command: command, needsEcho: nudged})
		words, refused := errors.AsType[refusal](err)
		switch {
		case !refused:
			return entered, err
		case inUse.MatchString(string(words)):
			return entry{}, fmt.Errorf("%w: the BMC says %q", drivers.ErrConsoleInUse, c.quote(string(words)))
		case !unknownCommand.MatchString(string(words)):
			// It may be starting, or Serial-over-LAN may be switched off.
			return entry{}, fmt.Errorf("%w: the BMC answers %q with %q", drivers.ErrBusy, command, c.quote(string(words)))
		case i == len(v.commands)-1:
			return entry{}, fmt.Errorf("%w: the BMC answers %q with %q", drivers.ErrUnsupported, command,
				c.quote(string(words)))
		}
	}
}

func (c *Console) awaitPrompt(ctx context.Context, t *terminal, v vendor) (prompt string, nudged bool, _ error) {
	var greeting []byte
	nudge := time.After(c.timing.nudge)
	for {
		select {
		case <-nudge:
			nudged = true
			_, _ = t.input.Write([]byte("\r")) // A lost session shows in the output.
		case chunk, open := <-t.output:
			if !open {
				return "", false, c.hungUp(ctx, "wait for the prompt "+v.prompts[0], greeting)
			}
			greeting = lastBytes(append(greeting, chunk...), maxGreeting)
			shown := visible(greeting)
			if i := slices.IndexFunc(v.prompts, func(p string) bool { return strings.HasSuffix(shown, p) }); i >= 0 {
				return v.prompts[i], nudged, nil
			}
		}
	}
}

// hungUp describes a session that ended, or was given up, after some last words.
func (c *Console) hungUp(ctx context.Context, doing string, lastWords []byte) error {
	if words := c.quote(string(lastWords)); inUse.MatchString(words) {
		return fmt.Errorf("%w: the BMC says %q", drivers.ErrConsoleInUse, words)
	} else if words != "" {
		doing += fmt.Sprintf(" after %q", words)
	}
	return c.lost(ctx, doing, errors.New("the BMC ended the session"))
}

// answer collects what follows a command.
type answer struct {
	prompt, command string
	// needsEcho means that the prompt of an earlier empty line may still come, and is no refusal.
	needsEcho bool
	text      []byte
}

// afterEcho is the text without the command's own line. It reports false while that is still to come.
func (a answer) afterEcho() ([]byte, bool) {
	if _, rest, echoed := bytes.Cut(a.text, []byte(a.command)); echoed {
		return bytes.TrimLeft(rest, "\r\n"), true
	}
	return a.text, !a.needsEcho && !strings.HasPrefix(a.command, visible(a.text))
}

func (c *Console) awaitConsole(ctx context.Context, t *terminal, v vendor, got answer) (entry, error) {
	var silence <-chan time.Time
	var announced bool
	for {
		text, begun := got.afterEcho()
		if begun && silence == nil {
			grace := c.timing.silentOpen
			if v.banner != nil {
				grace = c.timing.bannerWait
			}
			silence = time.After(grace)
		}
		if !announced && endOf(v.banner, text) > 0 { // Not every generation has the banner's last line.
			announced, silence = true, time.After(c.timing.silentOpen)
		}
		if end := endOf(v.bannerEnd, text); end > 0 {
			return entry{prompt: got.prompt, output: text[end:], confirmed: true, quitKey: quitKeyIn(text[:end])}, nil
		}
		if words, back := beforePrompt(text, got.prompt); begun && back {
			return entry{}, refusal(words)
		}
		if len(got.text) > maxRefusal {
			return entry{prompt: got.prompt, output: text}, nil
		}
		select {
		case chunk, open := <-t.output:
			if !open {
				return entry{}, c.hungUp(ctx, "wait for the console", text)
			}
			got.text = append(got.text, chunk...)
		case <-silence:
			return entry{prompt: got.prompt, output: text[endOf(v.banner, text):], confirmed: announced}, nil
		}
	}
}

// beforePrompt reports whether the last line of text is the prompt, and returns the other lines.
func beforePrompt(text []byte, prompt string) (string, bool) {
	lastLine := bytes.LastIndexAny(text, "\r\n") + 1
	return string(text[:lastLine]), visible(text[lastLine:]) == prompt
}

// endOf returns where the last match ends, or 0. The pattern may be nil.
func endOf(pattern *regexp.Regexp, text []byte) (end int) {
	if pattern != nil {
		for _, match := range pattern.FindAllIndex(text, -1) {
			end = match[1]
		}
	}
	return end
}

func quitKeyIn(banner []byte) string {
	const controlBits = 0x1f
	if match := quitKey.FindSubmatch(banner); match != nil {
		return string(rune(match[1][0] & controlBits))
	}
	return ""
}

// visible is text without control sequences, and without the spaces and control characters around it.
func visible(text []byte) string {
	return strings.TrimFunc(string(controlSequence.ReplaceAll(text, nil)), func(r rune) bool { return r <= ' ' })
}
