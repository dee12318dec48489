package enroll

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"unironic/cmd/unironic/internal/person"
	"unironic/cmd/unironic/internal/progress"
	"unironic/cmd/unironic/internal/screen"
	"unironic/db/model"
	"unironic/internal/redact"
)

// mostNamed bounds a list of nodes within a sentence.
const mostNamed = 10

// report prints what has become of each node on standard output, and faults, notes and progress on standard error.
type report struct {
	out  io.Writer
	user *person.Person
	// err is the first failure to write. It stops no work.
	err error

	mu  sync.Mutex
	bar progress.Bar
}

// counter begins a bar, and returns a function that moves it on by one. That is safe for concurrent use.
func (r *report) counter(doing string, total int) func() {
	done := 0
	r.bar.Show(doing, done, total)
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		done++
		r.bar.Show(doing, done, total)
	}
}

func (r *report) tell(lines ...string) {
	r.bar.Clear()
	r.user.Tell(lines...)
}

func (r *report) print(line string) {
	r.bar.Clear()
	if _, err := fmt.Fprintln(r.out, screen.Printable(line)); err != nil {
		r.err = cmp.Or(r.err, fmt.Errorf("%w: %w", screen.ErrOutput, err))
	}
}

// about prints a line on one node. Others' words in it could repeat the password.
func (r *report) about(n *node, text string) {
	r.print(n.label() + ": " + redact.Text(text, n.Password()))
}

// faults prints those that are new.
func (r *report) faults(nodes []*node) {
	for _, n := range nodes {
		place := n.Place
		if n.Name() != "" && n.Name() != n.Password() {
			place += " (" + model.Brief(n.Name()) + ")"
		}
		for _, fault := range n.Faults[n.faultsTold:] {
			r.tell(place + ": " + redact.Text(fault, n.Password()))
		}
		n.faultsTold = len(n.Faults)
	}
}

// label is what a command takes for the node. One without a name is called by its row until it is created.
func (n *node) label() string { return cmp.Or(n.stored.Name, n.stored.UUID, n.Place) }

func (r *report) outcome(n *node, dryRun bool) {
	created, added := "enrolled", "added"
	if dryRun {
		created, added = "would be enrolled", "would add"
	}
	if n.stored.Created {
		r.about(n, created+" "+n.describe())
		return
	}
	text := "already enrolled, in state " + string(n.stored.State)
	if len(n.stored.Added) > 0 {
		text += "; " + added + " " + strings.Join(n.stored.Added, ", ")
	}
	if len(n.stored.Differences) > 0 {
		text += "; differs from " + n.Place + " in " + strings.Join(n.stored.Differences, ", ")
	}
	r.about(n, text)
}

func (n *node) describe() string {
	fields := n.Node(n.protocol)
	choices := []string{"driver " + model.Text(fields, "driver")}
	for _, kind := range []string{"boot", "deploy"} {
		if name := model.Text(fields, kind+"_interface"); name != "" {
			choices = append(choices, kind+" "+name)
		}
	}
	text := "with " + strings.Join(choices, ", ") + " and " + counted(len(n.Ports), "port")
	if n.BMC != nil {
		target := *n.BMC
		target.Protocol = n.protocol
		text += ", at " + target.Address()
	}
	return text
}

func (r *report) summary(nodes []*node, dryRun bool) {
	var created, differing, unverified int
	for _, n := range nodes {
		if n.stored.Created {
			created++
		}
		if n.stored.Created && n.unverified {
			unverified++
		}
		if len(n.stored.Differences) > 0 {
			differing++
		}
	}
	form := "%s enrolled, %d already there."
	if dryRun {
		form = "Dry run: %s would be enrolled, %d already there. Nothing is changed."
	}
	r.print(fmt.Sprintf(form, counted(created, "node"), len(nodes)-created))
	if differing > 0 {
		r.print(fmt.Sprintf("What differs from the file, in %s, stays as it is. "+
			"Change it with \"baremetal node set\", or delete the node and enrol it again.", counted(differing, "node")))
	}
	if unverified > 0 {
		r.print(fmt.Sprintf("The certificate fails the check at %s, so redfish_verify_ca is false there. "+
			"--redfish-verify-ca demands a good one.", counted(unverified, "BMC")))
	}
}

// forecast is a dry run's account of --to.
func (r *report) forecast(nodes []*node, target model.State) {
	moved := slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool {
		return n.stored.State == target || n.stored.Maintenance || !slices.Contains(stages, n.stored.State)
	})
	if target != model.Enroll {
		r.print(fmt.Sprintf("%s would be made %s.", counted(len(moved), "node"), target))
	}
	if target == model.Available && len(moved) > 0 {
		r.print(erasingNotice(moved, "would be"))
	}
}

func (r *report) moved(m *mover) {
	switch m.result {
	case leftAlone:
		r.about(m.node, "left alone, since "+m.remark)
	case failed:
		r.about(m.node, "FAILED: "+m.remark)
	default:
		r.about(m.node, string(m.target))
	}
}

func counted(number int, noun string) string {
	if number != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", number, noun)
}

func firstOf(names []string) string {
	text := strings.Join(names[:min(len(names), mostNamed)], ", ")
	if more := len(names) - mostNamed; more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}
