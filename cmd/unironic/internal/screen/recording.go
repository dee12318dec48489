package screen

import (
	"strings"

	"unironic/conductor/explain"
)

// console quotes each line whole and behind a bar, so that none can pass for one of ours.
func (p *page) console(e explain.Explanation) {
	c := e.Console
	if c == nil {
		return
	}
	if len(c.Lines) == 0 {
		p.row("Console", plain, c.Note)
		return
	}
	p.row("Console", plain, strings.TrimSpace("The last lines of the "+c.Operation+". "+c.Note))
	for _, line := range c.Lines {
		words := strings.Split(line, " ") // Printable would close up the columns.
		for i := range words {
			words[i] = Printable(words[i])
		}
		p.WriteString("  | " + strings.Join(words, " ") + "\n")
	}
	p.line("  All of it: ", typed, "unironic explain --recording console.txt "+explain.WordFor(e.NodeName))
}
