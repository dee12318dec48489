package importer

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"unironic/conductor/importing"
	"unironic/db/model"
	"unironic/internal/redact"
)

// Report is what a run did, or would do.
type Report struct {
	dryRun bool
	source string
	counts map[kind]map[importing.Outcome]int
	// parts counts what came with the imported and updated nodes.
	parts map[string]int
	// remarks maps each remark to the labels of the items that it is about.
	remarks     map[remark][]string
	supplied    int
	awaiting    []string
	unusedLines []int
}

type remark struct {
	// needsAttention means that the item was left out, or is in conflict.
	needsAttention bool
	kind, text     string
}

func (r *Report) add(k kind, label string, got answer) {
	if r.counts == nil {
		r.counts = map[kind]map[importing.Outcome]int{}
	}
	if r.counts[k] == nil {
		r.counts[k] = map[importing.Outcome]int{}
	}
	r.counts[k][got.Outcome]++
	if got.Outcome == importing.LeftOut || got.Outcome == importing.Conflicting {
		r.remark(true, k, label, strings.Join(got.Notes, " "))
		return
	}
	for _, note := range got.Notes {
		r.remark(false, k, label, note)
	}
}

func (r *Report) remark(needsAttention bool, k kind, label, text string) {
	if r.remarks == nil {
		r.remarks = map[remark][]string{}
	}
	key := remark{needsAttention, k.words, text}
	r.remarks[key] = append(r.remarks[key], label)
}

func (r *Report) countParts(body model.Object) {
	if r.parts == nil {
		r.parts = map[string]int{}
	}
	for k, key := range partKeys {
		if items, given := body[key].([]model.Object); given {
			r.parts[k.words] += len(items)
		}
	}
	for key, words := range map[string]string{"allocation": "allocations", "inventory": "inventories"} {
		if body[key] != nil {
			r.parts[words]++
		}
	}
}

// Began reports whether the run got as far as its first item.
func (r *Report) Began() bool { return len(r.counts)+r.supplied > 0 }

// NeedAttention counts the items that need a person: those left out, and those in conflict.
func (r *Report) NeedAttention() (count int) {
	for remark, labels := range r.remarks {
		if remark.needsAttention {
			count += len(labels)
		}
	}
	return count
}

// Write prints the report, with items that share a remark together.
func (r *Report) Write(out io.Writer) {
	if r.dryRun {
		fmt.Fprintln(out, "This is a dry run: nothing was changed.")
	}
	if r.source != "" {
		r.writeCounts(out)
	}
	r.writeRemarks(out, true, "Left out or in conflict")
	r.writeRemarks(out, false, "Changed on the way")
	if r.supplied > 0 || r.source == "" {
		fmt.Fprintf(out, "\nPasswords given to nodes that awaited one: %d\n", r.supplied)
	}
	if len(r.unusedLines) > 0 {
		fmt.Fprintf(out, "\nLines of the passwords file that match no node: %s\n",
			strings.Trim(fmt.Sprint(r.unusedLines), "[]"))
	}
	if awaiting := slices.Compact(slices.Sorted(slices.Values(r.awaiting))); len(awaiting) > 0 {
		fmt.Fprintf(out, "\nNodes without a password: %d. They are not polled, and refuse work that needs the BMC.\n",
			len(awaiting))
		writeLabels(out, awaiting)
		fmt.Fprintln(out, "  Add them to a file of node,password lines, and run again with --passwords FILE.")
	}
}

func (r *Report) writeCounts(out io.Writer) {
	fmt.Fprintf(out, "From %s:\n", r.source)
	outcomes := []importing.Outcome{
		importing.Imported, importing.Updated, importing.Unchanged, importing.Conflicting, importing.LeftOut,
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprint(table, "\t")
	for _, outcome := range outcomes {
		fmt.Fprintf(table, "%s\t", outcome)
	}
	for _, k := range []kind{
		nodes, chassis, templates, runbooks, rules, allocations, ports, portgroups, connectors, targets,
	} {
		if r.counts[k] == nil && k != nodes {
			continue
		}
		fmt.Fprintf(table, "\n%s\t", k.words)
		for _, outcome := range outcomes {
			fmt.Fprintf(table, "%d\t", r.counts[k][outcome])
		}
	}
	fmt.Fprintln(table)
	_ = table.Flush() // as with the printing around it
	var parts []string
	for _, words := range slices.Sorted(maps.Keys(r.parts)) {
		parts = append(parts, fmt.Sprintf("%s %d", words, r.parts[words]))
	}
	if len(parts) > 0 {
		fmt.Fprintf(out, "With the nodes: %s.\n", strings.Join(parts, ", "))
	}
}

func (r *Report) writeRemarks(out io.Writer, needsAttention bool, heading string) {
	remarks := slices.SortedFunc(maps.Keys(r.remarks), func(a, b remark) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.text, b.text))
	})
	remarks = slices.DeleteFunc(remarks, func(other remark) bool { return other.needsAttention != needsAttention })
	if len(remarks) > 0 {
		fmt.Fprintf(out, "\n%s:\n", heading)
	}
	for _, remark := range remarks {
		fmt.Fprintf(out, "  %s (%d): %s\n", remark.kind, len(r.remarks[remark]), printable(remark.text))
		writeLabels(out, slices.Sorted(slices.Values(r.remarks[remark])))
	}
}

func writeLabels(out io.Writer, labels []string) {
	const indent, width = "     ", 100
	line := indent
	for _, label := range labels {
		if label = printable(label); line != indent && len(line)+1+len(label) > width {
			fmt.Fprintln(out, line)
			line = indent
		}
		line += " " + label
	}
	fmt.Fprintln(out, line)
}

// printable removes control characters, so that a server's text cannot control the terminal.
func printable(text string) string { return redact.Line(text, 1000) }
