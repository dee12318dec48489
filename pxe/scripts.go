package pxe

import (
	"strings"
)

// Scripts keep to the few commands that every build of their loader has. Parameters reach them only
// through cleanParams, and then grubWords or checkIPXEParams.

func script(lines ...string) []byte { return []byte(strings.Join(lines, "\n") + "\n") }

func command(name string, args ...string) string {
	return strings.Join(append([]string{name}, args...), " ")
}

func grubConfig(kernel, ramdisk string, words []string) []byte {
	return script(
		"set default=0",
		"set timeout=0",
		`menuentry "unironic" {`,
		command("  linux "+kernel, words...),
		"  initrd "+ramdisk,
		"}",
	)
}

func syslinuxConfig(kernel, ramdisk string, params []string, more ...string) []byte {
	return script(append([]string{
		"default unironic",
		"prompt 0",
		"label unironic",
		"  kernel " + kernel,
		command("  append initrd="+ramdisk, params...),
	}, more...)...)
}
