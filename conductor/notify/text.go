package notify

import (
	"cmp"
	"fmt"
	"strings"

	"unironic/db/model"
)

// These count characters. They keep a text within the 4,000 that Slack advises and that any Mattermost takes.
const (
	maxListLength   = 3000
	maxNameLength   = 64
	maxDetailLength = 300
	// Up to nodesDetailed nodes get a line each. More get a line for each problem, with up to nodesNamed names.
	nodesDetailed = 5
	nodesNamed    = 10
)

// slackEscapes is for our link, whose start is the operator's.
var slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// textOf writes a message for people. Slack and Mattermost have different markup, so it uses only inline code.
func textOf(b body) string {
	var lines []string
	switch {
	case b.Data.Rollout != nil:
		lines = rolloutLines(b.Data.Rollout)
	case len(b.Data.Nodes) == 1:
		lines = oneNodeLines(b.Data.Nodes[0], b.Data.Problems[0])
	case b.Event == needsAttention:
		lines = append([]string{fmt.Sprintf("%d nodes need attention.", len(b.Data.Nodes))}, listLines(b.Data)...)
	default:
		heading := fmt.Sprintf("%d nodes no longer need attention. What has ended:", len(b.Data.Nodes))
		lines = append([]string{heading}, listLines(b.Data)...)
	}
	var text strings.Builder
	for _, line := range append(lines, slackEscapes.Replace(b.URL)) {
		if line != "" {
			text.WriteString(line + "\n")
		}
	}
	return strings.TrimSpace(text.String())
}

func nameOf(node nodeEntry) string { return literal(cmp.Or(node.Name, node.UUID), maxNameLength) }

func oneNodeLines(node nodeEntry, problem problemEntry) []string {
	name := nameOf(node)
	switch {
	case node.Deleted:
		return []string{fmt.Sprintf("Node %s no longer needs attention: it was deleted.", name)}
	case node.Problem == "":
		return []string{fmt.Sprintf("Node %s no longer needs attention. What has ended: %s.", name, problem.Title)}
	}
	heading := fmt.Sprintf("Node %s needs attention: %s.", name, problem.Title)
	if node.Previous != "" {
		heading = fmt.Sprintf("Node %s needs attention for another reason now: %s.", name, problem.Title)
	}
	return []string{heading, literal(node.Detail, maxDetailLength), problem.Advice}
}

// listLines names the gravest problems, as far as there is room.
func listLines(d data) (lines []string) {
	length, untold := 0, len(d.Nodes)
	for _, problem := range d.Problems {
		more := []string{problemLine(problem)}
		if len(d.Nodes) <= nodesDetailed {
			more = nodeLines(problem)
		}
		if length += len([]rune(strings.Join(more, "\n"))); length > maxListLength {
			return append(lines, fmt.Sprintf("• Other problems (%d)", untold))
		}
		lines, untold = append(lines, more...), untold-problem.Count
	}
	return lines
}

func nodeLines(problem problemEntry) (lines []string) {
	for _, node := range problem.nodes {
		line := fmt.Sprintf("• %s: %s. %s", listedName(node), problem.Title, literal(node.Detail, maxDetailLength))
		lines = append(lines, strings.TrimSpace(line))
	}
	return lines
}

func problemLine(problem problemEntry) string {
	var names []string
	for _, node := range problem.nodes[:min(problem.Count, nodesNamed)] {
		names = append(names, listedName(node))
	}
	line := fmt.Sprintf("• %s (%d): %s", problem.Title, problem.Count, strings.Join(names, ", "))
	if problem.Count > nodesNamed {
		line += fmt.Sprintf(" and %d more", problem.Count-nodesNamed)
	}
	return line
}

func listedName(node nodeEntry) string {
	if node.Deleted {
		return nameOf(node) + " (deleted)"
	}
	return nameOf(node)
}

func rolloutLines(r *model.RolloutNotice) []string {
	what := "has paused."
	if r.Ended {
		what = "has ended as " + literal(r.State, maxNameLength) + "."
	}
	lines := []string{
		fmt.Sprintf("The rollout of runbook %s %s", literal(r.Runbook, maxNameLength), what),
		literal(r.Reason, maxDetailLength),
		fmt.Sprintf("Nodes: %d succeeded, %d failed and %d skipped, of %d.", r.Succeeded, r.Failed, r.Skipped, r.Nodes),
	}
	if query := literal(r.Query, maxDetailLength); query != "" {
		lines = append(lines, "Selection: "+query)
	}
	if starter := literal(r.StartedBy, maxDetailLength); starter != "" {
		lines = append(lines, "Started by "+starter)
	}
	return append(lines, "More: "+literal("unironic rollout show "+r.UUID, maxDetailLength))
}
