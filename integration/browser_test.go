package integration

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/integration/await"
)

// browser is one tab of headless Chromium. The few calls needed of the DevTools protocol go over its
// pipes, since the libraries for it take longer to compile than the tests take to run.
type browser struct {
	t        testing.TB
	commands *os.File
	replies  chan devToolsMessage
	calls    int
	session  string

	mu sync.Mutex
	// complaints are uncaught exceptions and violations of the page's content security policy.
	complaints []string
}

type devToolsMessage struct {
	ID            int
	Method        string
	Params, Error json.RawMessage
	Result        json.RawMessage
}

func startBrowser(t testing.TB) *browser {
	program, err := exec.LookPath("chromium")
	if err != nil {
		require.Empty(t, os.Getenv("CI"), "%v", err)
		t.Skip("chromium is not installed")
	}
	command := exec.Command(program, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--no-proxy-server", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--remote-debugging-pipe", "--user-data-dir="+t.TempDir())
	if os.Geteuid() == 0 {
		command.Args = append(command.Args, "--no-sandbox") // Chromium's sandbox does not run as root
	}
	itsInput, commands, err := os.Pipe()
	require.NoError(t, err)
	replies, itsOutput, err := os.Pipe()
	require.NoError(t, err)
	// Its children inherit the output, so that Wait also waits for them.
	command.ExtraFiles, command.Stderr = []*os.File{itsInput, itsOutput}, &output{}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, command.Start())
	require.NoError(t, itsInput.Close())
	require.NoError(t, itsOutput.Close())

	b := &browser{t: t, commands: commands, replies: make(chan devToolsMessage, 1)}
	go b.read(replies)
	t.Cleanup(func() {
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
		_, _ = commands.Close(), command.Wait()
		b.mu.Lock()
		defer b.mu.Unlock()
		assert.Empty(t, b.complaints)
	})
	var tab struct{ TargetID, SessionID string }
	b.call("Target.createTarget", object{"url": "about:blank"}, &tab)
	b.call("Target.attachToTarget", object{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	b.call("Runtime.enable", object{}, nil)
	b.call("Log.enable", object{}, nil)
	b.call("Emulation.setFocusEmulationEnabled", object{"enabled": true}, nil)
	return b
}

func (b *browser) read(pipe *os.File) {
	defer pipe.Close()
	defer close(b.replies)
	for reader := bufio.NewReader(pipe); ; {
		encoded, err := reader.ReadBytes(0)
		var message devToolsMessage
		if err != nil || json.Unmarshal(encoded[:len(encoded)-1], &message) != nil {
			return
		}
		var logged struct{ Entry struct{ Source string } }
		_ = json.Unmarshal(message.Params, &logged)
		if message.ID != 0 {
			b.replies <- message
		} else if message.Method == "Runtime.exceptionThrown" || logged.Entry.Source == "security" {
			b.mu.Lock()
			b.complaints = append(b.complaints, string(message.Params))
			b.mu.Unlock()
		}
	}
}

func (b *browser) call(method string, params object, result any) {
	b.t.Helper()
	require.Empty(b.t, b.tryCall(method, params, result), method)
}

// tryCall returns the browser's refusal, or "".
func (b *browser) tryCall(method string, params object, result any) string {
	b.t.Helper()
	b.calls++
	request := object{"id": b.calls, "method": method, "params": params}
	if b.session != "" {
		request["sessionId"] = b.session
	}
	encoded, err := json.Marshal(request)
	require.NoError(b.t, err)
	_, err = b.commands.Write(append(encoded, 0))
	require.NoError(b.t, err)
	// A reply is not progress, or a wait for something on the page would never fail.
	var reply devToolsMessage
	select {
	case reply = <-b.replies:
	case <-time.After(await.StallLimit):
	}
	require.Equal(b.t, b.calls, reply.ID, "the browser has ended, or hangs")
	if result != nil && len(reply.Error) == 0 {
		require.NoError(b.t, json.Unmarshal(reply.Result, result))
	}
	return string(reply.Error)
}

func (b *browser) open(url string) { b.call("Page.navigate", object{"url": url}, nil) }

// eval returns the value of some JavaScript as text, or the exception that it threw.
func (b *browser) eval(expression string) string {
	b.t.Helper()
	var reply struct {
		Result struct{ Value, Description string }
	}
	evaluate := func() string {
		return b.tryCall("Runtime.evaluate", object{"expression": "String(" + expression + ")"}, &reply)
	}
	refusal := evaluate()
	if strings.Contains(refusal, "navigated") { // The page was replaced meanwhile, so ask the new one.
		refusal = evaluate()
	}
	require.Empty(b.t, refusal, expression)
	return reply.Result.Value + reply.Result.Description
}

// press sends a key by its name, such as Enter, with its Windows code.
func (b *browser) press(key string, code int) {
	for _, kind := range []string{"rawKeyDown", "keyUp"} {
		b.call("Input.dispatchKeyEvent", object{"type": kind, "key": key, "windowsVirtualKeyCode": code}, nil)
	}
}

// picture saves what the page looks like, if UNIRONIC_PICTURES names a folder.
func (b *browser) picture(name string) {
	if folder := os.Getenv("UNIRONIC_PICTURES"); folder != "" {
		var shot struct{ Data []byte }
		b.call("Page.captureScreenshot", object{}, &shot)
		require.NoError(b.t, os.WriteFile(filepath.Join(folder, name+".png"), shot.Data, 0o600))
	}
}
