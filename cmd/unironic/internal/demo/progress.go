package demo

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"unironic/db/model"
)

// statesInOrder are the states that a demo node goes through. They set the length of its progress bar.
var statesInOrder = []model.State{
	model.Enroll, model.Verifying, model.Manageable, model.Cleaning, model.CleanWait, model.Available,
	model.Deploying, model.DeployWait, model.Active,
}

// progressTable redraws a table on a terminal, and prints each change elsewhere.
type progressTable struct {
	out      io.Writer
	terminal bool
	started  time.Time
	lines    map[int64]string
	furthest map[int64]int
}

func newProgressTable(out io.Writer) *progressTable {
	file, isFile := out.(*os.File)
	return &progressTable{
		out: out, terminal: isFile && term.IsTerminal(int(file.Fd())), started: time.Now(),
		lines: map[int64]string{}, furthest: map[int64]int{},
	}
}

func (p *progressTable) show(nodes []*model.Node) {
	if p.terminal && len(p.lines) > 0 {
		fmt.Fprintf(p.out, "\x1b[%dA", len(nodes))
	}
	for _, node := range nodes {
		p.furthest[node.ID] = max(p.furthest[node.ID], slices.Index(statesInOrder, node.State))
		reached := p.furthest[node.ID]
		bar := strings.Repeat("##", reached) + strings.Repeat("..", len(statesInOrder)-1-reached)
		step := model.Text(node.CleanStep, "step") + model.Text(node.DeployStep, "step")
		line := fmt.Sprintf("  %s  [%s]  %-14s  %-9s  %s", node.Label(), bar, node.State, node.Power, step)
		line = strings.TrimRight(line, " ")
		if p.terminal {
			fmt.Fprintf(p.out, "%s\x1b[K\n", line)
		} else if line != p.lines[node.ID] {
			fmt.Fprintln(p.out, line)
		}
		p.lines[node.ID] = line
	}
}

func (p *progressTable) finish(nodes int) {
	fmt.Fprintf(p.out, "\nAll %d nodes are active after %.1f s.\n", nodes, time.Since(p.started).Seconds())
}
