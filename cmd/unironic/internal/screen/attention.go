package screen

import (
	"fmt"
	"strings"

	"unironic/conductor/explain"
)

const textLength = 300

func (p *page) attention(a explain.Attention) {
	needy := 0
	for _, group := range a.Groups {
		needy += group.Count
	}
	p.line("", bold, fmt.Sprintf("Nodes that need attention: %d of %d", needy, a.Nodes))
	for _, group := range a.Groups {
		p.WriteString("\n")
		p.wrapped(fmt.Sprintf("%5d  ", group.Count), alarm, group.Title)
		p.cases(group)
	}
	if needy > 0 && len(a.Groups[0].Nodes) > 0 {
		p.WriteString("\n")
		p.line("For a node's ways out: ", typed, "unironic explain "+explain.WordFor(a.Groups[0].Nodes[0].NodeName))
	}
}

// cases names each node that the server has listed. Those with the same words share them.
func (p *page) cases(group explain.Group) {
	const margin = "       "
	var texts []string
	names := map[string][]string{}
	for _, node := range group.Nodes {
		if names[node.Text] == nil {
			texts = append(texts, node.Text)
		}
		names[node.Text] = append(names[node.Text], fmt.Sprintf("%s (%s)", explain.WordFor(node.NodeName), node.State))
	}
	for _, text := range texts {
		p.wrapped(margin, plain, strings.Join(names[text], ", "))
		p.wrapped(margin, faint, shortened(text, textLength))
	}
	if more := group.Count - len(group.Nodes); more > 0 {
		p.wrapped(margin, plain, fmt.Sprintf("and %d more: unironic nodes problem=%s", more, group.Problem))
	}
}
