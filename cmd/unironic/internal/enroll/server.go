package enroll

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"unironic/cmd/unironic/internal/client"
	"unironic/conductor/lifecycle"
	"unironic/db/model"
)

// server is the API, as this command uses it.
type server struct{ *client.Client }

// enrolled is the answer to an enrollment.
type enrolled struct {
	Created     bool        `json:"created"`
	UUID        string      `json:"uuid"`
	Name        string      `json:"name"`
	State       model.State `json:"provision_state"`
	Maintenance bool        `json:"maintenance"`
	Added       []string    `json:"added"`
	Differences []string    `json:"differences"`
}

// status is what tells how far a node has come.
type status struct {
	State       model.State `json:"provision_state"`
	Target      model.State `json:"target_provision_state"`
	Maintenance bool        `json:"maintenance"`
	Reservation string      `json:"reservation"`
	LastError   string      `json:"last_error"`
}

func (s server) enroll(ctx context.Context, n *node, protocol string, dryRun bool) (answer enrolled, _ error) {
	fields := n.Node(protocol)
	if dryRun && n.Parent != nil {
		delete(fields, "parent_node") // A dry run has not stored it.
	}
	err := s.Do(ctx, http.MethodPost, fmt.Sprint("/unironic/enroll?dry_run=", dryRun),
		model.Object{"node": fields, "ports": n.Ports}, &answer)
	if client.Status(err) == http.StatusNotFound {
		return answer, fmt.Errorf("%s is not unironic, or is older than this command", s.URL())
	}
	if dryRun && answer.Created {
		answer.UUID = "" // The node will get another.
	}
	if n.Fields["driver"] == nil { // That was only our guess.
		answer.Differences = slices.DeleteFunc(answer.Differences, func(field string) bool { return field == "driver" })
	}
	return answer, err
}

// refusalOfRow returns the server's objection to one row, or "" for an error that any row would get.
func refusalOfRow(err error) string {
	refusal, refused := errors.AsType[*client.Error](err)
	if refused && slices.Contains(
		[]int{http.StatusBadRequest, http.StatusConflict, http.StatusRequestEntityTooLarge}, refusal.Status) {
		return refusal.Message
	}
	return ""
}

// preview makes a dry run for each protocol that the row may have, since its node may be there under any of them.
func (s server) preview(ctx context.Context, n *node) error {
	var best *attempt
	for _, protocol := range n.Protocols() {
		tried := &attempt{protocol: protocol}
		if tried.answer, tried.err = s.enroll(ctx, n, protocol, true); tried.err != nil && refusalOfRow(tried.err) == "" {
			return tried.err
		}
		if best == nil || tried.saysMoreThan(best) {
			best = tried
		}
	}
	if refusal := refusalOfRow(best.err); refusal != "" {
		n.Refuse("%s", refusal)
		return nil
	}
	n.stored, n.protocol = best.answer, best.protocol
	return nil
}

// attempt is one dry run.
type attempt struct {
	protocol string
	answer   enrolled
	err      error
}

// rank puts a node that is there first, then a clash with another, then a new node, and last what is invalid.
func (a *attempt) rank() int {
	switch {
	case a.err == nil && !a.answer.Created:
		return 0
	case client.Status(a.err) == http.StatusConflict:
		return 1
	case a.err == nil:
		return 2
	default:
		return 3
	}
}

func (a *attempt) saysMoreThan(other *attempt) bool {
	return cmp.Or(a.rank()-other.rank(), len(a.answer.Differences)-len(other.answer.Differences)) < 0
}

// store returns no error for a refusal of the row, which becomes its fault.
func (s server) store(ctx context.Context, n *node) error {
	answer, err := s.enroll(ctx, n, n.protocol, false)
	if client.Status(err) == http.StatusConflict { // Another run may have created the node this moment.
		answer, err = s.enroll(ctx, n, n.protocol, false)
	}
	if refusal := refusalOfRow(err); refusal != "" {
		n.Refuse("%s", refusal)
		return nil
	}
	n.stored = answer
	return err
}

func (s server) status(ctx context.Context, uuid string) (now status, _ error) {
	const fields = "provision_state,target_provision_state,maintenance,reservation,last_error"
	err := s.Get(ctx, "/v1/nodes/"+uuid+"?fields="+fields, &now)
	return now, err
}

func (s server) request(ctx context.Context, uuid string, verb lifecycle.Event) error {
	return s.Do(ctx, http.MethodPut, "/v1/nodes/"+uuid+"/states/provision", model.Object{"target": verb}, nil)
}
