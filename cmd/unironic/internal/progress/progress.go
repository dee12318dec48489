// Package progress shows how far a command has come.
package progress

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// Bar redraws one line on a terminal. Elsewhere it prints a line for each tenth of a long task.
type Bar struct {
	out      io.Writer
	terminal bool
}

func New(out io.Writer) Bar {
	file, isFile := out.(*os.File)
	return Bar{out, isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"}
}

// Show draws the bar. A total of 0 means that it is not known.
func (b Bar) Show(doing string, done, total int) {
	const width, long = 30, 100
	line := fmt.Sprintf("%s: %d", doing, done)
	if total > 0 {
		filled := width * done / total
		line = fmt.Sprintf("%s [%s%s] %d/%d",
			doing, strings.Repeat("#", filled), strings.Repeat(".", width-filled), done, total)
	}
	if b.terminal {
		fmt.Fprintf(b.out, "\r%s\x1b[K", line)
	} else if total >= long && 10*done/total != 10*(done-1)/total {
		fmt.Fprintln(b.out, line)
	}
}

// Clear removes the bar from a terminal, so that other output can take its line.
func (b Bar) Clear() {
	if b.terminal {
		fmt.Fprint(b.out, "\r\x1b[K")
	}
}
