package importer

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// progressBar redraws one line on a terminal. Elsewhere it prints a line for each tenth of a long task.
type progressBar struct {
	out      io.Writer
	terminal bool
}

func newProgressBar(out io.Writer) progressBar {
	file, isFile := out.(*os.File)
	return progressBar{out, isFile && term.IsTerminal(int(file.Fd()))}
}

func (b progressBar) show(doing string, done, total int) {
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

func (b progressBar) clear() {
	if b.terminal {
		fmt.Fprint(b.out, "\r\x1b[K")
	}
}
