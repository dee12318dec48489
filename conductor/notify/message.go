package notify

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"net/url"
	"time"

	"unironic/conductor/explain"
	"unironic/db/model"
)

type event string

const (
	needsAttention event = "node.needs_attention"
	recovered      event = "node.recovered"
	rolloutPaused  event = "rollout.paused"
	rolloutEnded   event = "rollout.ended"
)

// body is the schema WebhookMessage of the API's description.
type body struct {
	ID string `json:"id"`
	// Event is not called type, as Standard Webhooks suggests, because Mattermost refuses a type that it does not know.
	Event     event     `json:"event"`
	Timestamp time.Time `json:"timestamp"`
	Text      string    `json:"text"`
	URL       string    `json:"url,omitempty"`
	Data      data      `json:"data"`
}

type data struct {
	// Problems are those that the nodes have, or else those that have ended, the gravest first.
	Problems []problemEntry       `json:"problems,omitempty"`
	Nodes    []nodeEntry          `json:"nodes,omitempty"`
	Rollout  *model.RolloutNotice `json:"rollout,omitempty"`
}

type problemEntry struct {
	Problem model.Problem `json:"problem"`
	Title   string        `json:"title"`
	Advice  string        `json:"advice,omitempty"`
	Count   int           `json:"count"`
	nodes   []nodeEntry
}

type nodeEntry struct {
	model.NodeNotice
	At time.Time `json:"at"`
}

func nodeEntryOf(notice model.Notice) nodeEntry {
	return nodeEntry{NodeNotice: *notice.Node, At: notice.At.UTC().Truncate(time.Second)}
}

func eventOf(notice model.Notice) event {
	switch {
	case notice.Rollout != nil && notice.Rollout.Ended:
		return rolloutEnded
	case notice.Rollout != nil:
		return rolloutPaused
	case notice.Node.Problem != "":
		return needsAttention
	default:
		return recovered
	}
}

// compose makes a message of the notices that choose returned.
func compose(notices []model.Notice, dashboardURL string) (model.Message, error) {
	first := notices[0]
	b := body{ID: "msg_" + rand.Text(), Event: eventOf(first), Timestamp: first.At.UTC().Truncate(time.Second)}
	page := "attention"
	if first.Rollout != nil {
		b.Data.Rollout, page = first.Rollout, "rollouts/"+url.PathEscape(first.Rollout.UUID)
	} else {
		b.Data = dataOfNodes(notices)
	}
	if len(b.Data.Nodes) == 1 {
		page = "nodes/" + url.PathEscape(first.Node.UUID)
	}
	if dashboardURL != "" {
		b.URL = dashboardURL + "#/" + page
	}
	b.Text = textOf(b)
	encoded, err := json.Marshal(b)
	return model.Message{ID: b.ID, Body: string(encoded)}, err
}

func dataOfNodes(notices []model.Notice) (d data) {
	byProblem := map[model.Problem][]nodeEntry{}
	for _, notice := range notices {
		node := nodeEntryOf(notice)
		problem := cmp.Or(node.Problem, node.Previous)
		d.Nodes, byProblem[problem] = append(d.Nodes, node), append(byProblem[problem], node)
	}
	add := func(group explain.Group) {
		nodes := byProblem[group.Problem]
		if len(nodes) == 0 {
			return
		}
		entry := problemEntry{Problem: group.Problem, Title: group.Title, Count: len(nodes), nodes: nodes}
		if eventOf(notices[0]) == needsAttention {
			entry.Advice = group.Advice
		}
		d.Problems = append(d.Problems, entry)
		delete(byProblem, group.Problem)
	}
	for _, group := range explain.Groups() {
		add(group)
	}
	for _, node := range d.Nodes { // What is left was found by a newer release.
		problem := cmp.Or(node.Problem, node.Previous)
		add(explain.Group{Problem: problem, Title: literal(string(problem), maxNameLength)})
	}
	return d
}
