package screen

import (
	"fmt"
	"strings"

	"unironic/conductor/explain"
)

const (
	nodesNamed    = 5
	exampleLength = 300
)

func (p *page) attention(a explain.Attention) {
	needy := 0
	for _, group := range a.Groups {
		needy += group.Count
	}
	p.line("", bold, fmt.Sprintf("Nodes that need attention: %d of %d", needy, a.Nodes))
	for _, group := range a.Groups {
		p.WriteString("\n")
		p.wrapped(fmt.Sprintf("%5d  ", group.Count), alarm, group.Title)
		var names []string
		for _, node := range group.Nodes[:min(len(group.Nodes), nodesNamed)] {
			names = append(names, fmt.Sprintf("%s (%s)", explain.WordFor(node.NodeName), node.State))
		}
		if more := group.Count - len(names); more > 0 {
			names = append(names, fmt.Sprintf("and %d more", more))
		}
		const margin = "       "
		p.wrapped(margin, plain, strings.Join(names, ", "))
		if len(group.Nodes) > 0 {
			p.wrapped(margin, faint, shortened(group.Nodes[0].Text, exampleLength))
		}
	}
	if needy > 0 && len(a.Groups[0].Nodes) > 0 {
		p.WriteString("\n")
		p.line("For a node's ways out: ", typed, "unironic explain "+explain.WordFor(a.Groups[0].Nodes[0].NodeName))
	}
}
