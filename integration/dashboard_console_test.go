package integration

import (
	"os"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
	"unironic/integration/await"
)

const (
	controlKey, shiftKey = 2, 8

	printedMarkup = `<img src=x onerror="window.ran=1"><b class=forged>`
)

func (b *browser) pressWith(modifiers int, key string, code int) {
	b.call("Input.dispatchKeyEvent",
		object{"type": "rawKeyDown", "key": key, "windowsVirtualKeyCode": code, "modifiers": modifiers}, nil)
}

// useTheConsole begins as a read-only user, and ends as one who may write.
func useTheConsole(b *browser, s *site, htpasswd string) {
	h := s.hostWithConsole()
	b.eval(`location.hash = '#/nodes/` + h.uuid + `'`)
	b.shows("h1", h.Name())
	assert.Equal(b.t, "null", b.eval(`document.querySelector('.open-console')`))

	// A browser keeps a login until the server refuses it.
	b.open("about:blank")
	accounts, err := os.ReadFile(htpasswd)
	require.NoError(b.t, err)
	admin, _, _ := strings.Cut(string(accounts), "\n")
	require.NoError(b.t, os.WriteFile(htpasswd, []byte(admin), 0o600))
	b.open("http://admin:sesame@" + s.apiAddress + "/unironic/#/nodes/" + h.uuid)
	b.shows(".open-console", "Open console")
	assert.Zero(b.t, h.SerialClients(), "looking at the page opens no console")
	b.eval(`document.querySelector('.open-console').click()`)
	b.shows(".console-status", "Connected")

	h.PrintSerial("cleared away\x1b[2J\x1b[3;5H\x1b[1;33;44mSetup\x1b[m\x1b[5;1H" + printedMarkup + "\r\n")
	b.shows(".screen > :nth-child(3) .in-bright-yellow.on-blue", "Setup")
	b.shows(".screen > :nth-child(5)", printedMarkup)
	b.shows(".scrollback", "cleared away")
	assert.Equal(b.t, "0 undefined", b.eval(`document.querySelectorAll('main img, .forged').length + ' ' + window.ran`))

	b.call("Input.dispatchKeyEvent", object{"type": "keyDown", "key": "/", "text": "/"}, nil)
	b.call("Input.insertText", object{"text": "pasted é\r\nlines"}, nil)
	b.press("Enter", 13)
	b.shows(".screen", "/pasted é")
	b.press("ArrowUp", 38)
	b.press("F2", 113)
	b.press("Tab", 9)
	b.pressWith(controlKey, "c", 67)
	b.eval(`document.querySelector('.console-keys :last-child').click()`)
	h.awaitTyped("/pasted é\rlines\r\x1b[A\x1bOQ\t\x03\x1b[24~")

	b.pressWith(shiftKey, "Tab", 9)
	b.finds(`document.activeElement.textContent`, "Close")
	b.eval(`document.activeElement.click()`)
	b.finds(`document.activeElement.textContent`, "Open console")
	await.Until(b.t, func() error { return await.Check(h.SerialClients() == 0, "the BMC's console is still taken") })
}

func readARecording(b *browser, s *site) {
	h := s.availableHost(sim.MachineConfig{IPMI: true})
	for key, value := range h.IPMIDriverInfo() {
		h.set(object{"/driver_info/" + key: value})
	}
	h.useDisk()
	h.fault(sim.Faults{KernelPanics: true})
	h.ask("active")
	h.awaitState("wait call-back")
	b.eval(`location.hash = '#/nodes/` + h.uuid + `'`)
	await.Until(b.t, func() error {
		h.PrintSerial("\x1b[31m" + printedMarkup + "\r\n") // again and again, since the recorder may connect late
		quoted := b.eval(`document.querySelector('.quoted')?.textContent`)
		return await.Check(strings.Contains(quoted, printedMarkup), "the page quotes %q", quoted)
	})
	assert.Equal(b.t, "0 undefined", b.eval(`document.querySelectorAll('main img, .forged').length + ' ' + window.ran`))
	b.shows(".recordings", "deploy, running")
	b.eval(`fetch(document.querySelector('.recordings a').href).then((r) => r.text()).then((text) => window.whole = text)`)
	b.finds(`window.whole?.includes('class=forged')`, "true")
}
