package screen

import (
	"fmt"
	"regexp"
	"strings"

	"unironic/conductor/explain"
)

const textLength = 300

var addressInText = regexp.MustCompile(`\w+://[^/\s]+|\d+(\.\d+){3}(:\d+)?`)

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

// cases names each node that the server has listed. Those whose words differ only in an address share the first one's.
func (p *page) cases(group explain.Group) {
	const margin = "       "
	var gists []string
	alike := map[string][]explain.Case{}
	for _, node := range group.Nodes {
		gist := addressInText.ReplaceAllString(node.Text, "")
		if alike[gist] == nil {
			gists = append(gists, gist)
		}
		alike[gist] = append(alike[gist], node)
	}
	for _, gist := range gists {
		var names []string
		first := alike[gist][0]
		text := first.Text
		for _, node := range alike[gist] {
			names = append(names, fmt.Sprintf("%s (%s)", explain.WordFor(node.NodeName), node.State))
			if node.Text != first.Text {
				text = "Each like " + explain.WordFor(first.NodeName) + ": " + first.Text
			}
		}
		p.wrapped(margin, plain, strings.Join(names, ", "))
		p.wrapped(margin, faint, shortened(text, textLength))
	}
	if more := group.Count - len(group.Nodes); more > 0 {
		p.wrapped(margin, plain, fmt.Sprintf("and %d more: unironic nodes problem=%s", more, group.Problem))
	}
}
