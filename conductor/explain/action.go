package explain

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"unironic/conductor/audit"
	"unironic/conductor/lifecycle"
	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/internal/access"
)

// apiVersion is the first that has every verb of a way out.
const apiVersion = "1.87"

// Action is a way out for a program: the requests that its commands make, and what they put at risk.
type Action struct {
	// ID is the same for the same way on any node.
	ID    string `json:"id"`
	Label string `json:"label"`
	// Requests are sent in order, until one is refused.
	Requests    []Request `json:"requests"`
	ErasesDisks bool      `json:"erases_disks"`
	DeletesNode bool      `json:"deletes_node"`
	// LiftsMaintenance is a sentence that says whose maintenance ends, and why it was set.
	LiftsMaintenance string `json:"lifts_maintenance,omitempty"`
}

// Request is one call of the API.
type Request struct {
	Method  string      `json:"method"`
	Path    string      `json:"path"`
	Version string      `json:"version"`
	Body    RequestBody `json:"body,omitzero"`
}

// RequestBody has the members that any way out sends.
type RequestBody struct {
	Target string `json:"target,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// move is one command of a way out, with the request that does the same.
type move struct {
	command string
	request Request
	// allowed means that the caller may make the request.
	allowed                bool
	erases, deletes, lifts bool
}

// way joins moves into a way out. It adds to the text what they put at risk, and a colon.
func (g guide) way(id, label, text string, moves ...move) Way {
	way, action := Way{}, &Action{ID: id, Label: label}
	for _, m := range moves {
		way.Commands, action.Requests = append(way.Commands, m.command), append(action.Requests, m.request)
		action.ErasesDisks, action.DeletesNode = action.ErasesDisks || m.erases, action.DeletesNode || m.deletes
		if m.lifts {
			action.LiftsMaintenance = "This lifts " + g.whoseMaintenance() + "."
		}
	}
	if action.ErasesDisks && !strings.Contains(text, "erases") {
		text += ", which erases data on the disks"
	}
	if way.Text = text + ":"; len(moves) > 1 && action.LiftsMaintenance != "" {
		way.Text = text + ". This lifts " + g.whoseMaintenance() + ":"
	}
	if !slices.ContainsFunc(moves, func(m move) bool { return !m.allowed }) {
		way.Action = action
	}
	return way
}

// typed is a way out that only a person can take, such as one that needs a value which only they know.
func typed(text string, commands ...string) Way { return Way{Text: text, Commands: commands} }

// outOfMaintenance puts the lifting of any maintenance before moves that it would bar, or that would leave it behind.
func (g guide) outOfMaintenance(moves ...move) []move {
	if g.Node.Maintenance {
		return slices.Insert(moves, 0, g.liftMaintenance())
	}
	return moves
}

// whoseMaintenance names the node's maintenance as far as the caller may know it.
func (g guide) whoseMaintenance() string {
	node, sight := g.Node, g.Node.SeenBy(g.rights)
	var cause model.Reason
	if node.MaintenanceCause != nil {
		cause = sight.MaintenanceCause(*node.MaintenanceCause)
	}
	var reason string
	if node.MaintenanceReason != nil {
		reason = *node.MaintenanceReason
	}
	// A person may add their maintenance to a fault's, and a fault keeps the reason that a person gave before it.
	requested := cause.Code == "maintenance_requested"
	if node.Fault != model.NoFault && !requested &&
		(reason == node.LastError || node.MaintenanceCause != nil && reason == node.MaintenanceCause.Text) {
		return "the maintenance that the failure set"
	}
	whose := "a person's maintenance"
	if requested && cause.Actor.User != "" {
		whose = "the maintenance that " + cause.Actor.User + " set"
	}
	switch reason = strings.TrimSpace(reason); {
	case reason == "":
		return whose + ", for which no reason was given"
	case !requested && sight.MaintenanceReason(reason, node.Fault) != reason:
		return "the node's maintenance"
	default:
		return fmt.Sprintf(`%s, whose reason is "%s"`, whose, model.Brief(reason))
	}
}

func (g guide) may(rule *access.Rule) bool {
	return !g.rights.ReadOnly && g.rights.May(rule, g.Node.Holders())
}

// command is for python-ironicclient, and must work with 5.0.1, which Debian 12 has.
func (g guide) command(action string, flags ...string) string {
	return strings.Join(append([]string{"baremetal node", action, g.word}, flags...), " ")
}

// ownCommand is for what that client lacks.
func (g guide) ownCommand(action string, flags ...string) string {
	return strings.Join(append([]string{"unironic node", action, g.word}, flags...), " ")
}

func (g guide) request(method, path string, body RequestBody) Request {
	return Request{Method: method, Path: "/v1/nodes/" + g.Status.UUID + path, Version: apiVersion, Body: body}
}

func (g guide) verb(verb lifecycle.Event) move {
	m := move{
		command: g.command(string(verb)), allowed: g.may(access.Provision),
		request: g.request(http.MethodPut, "/states/provision", RequestBody{Target: string(verb)}),
	}
	switch verb {
	case lifecycle.Deploy, lifecycle.Rebuild:
		if verb == lifecycle.Deploy {
			m.command = g.command("deploy")
		}
		m.erases = g.deployWritesDisk()
		m.allowed = m.allowed && g.Node.SeenBy(g.rights).Instance()
	case lifecycle.Undeploy:
		m.command, m.erases = g.command("undeploy"), true
	case lifecycle.Provide:
		m.erases = true
	case lifecycle.Unhold:
		m.command = g.ownCommand("unhold")
		m.erases = g.Plan != nil && g.eraseLiesAhead()
	}
	return m
}

func (g guide) deployWritesDisk() bool {
	return plan.Implementation(g.Node, "deploy") != plan.RamdiskInterface
}

// eraseLiesAhead reports whether the rest of a held plan may erase or overwrite a disk.
func (g guide) eraseLiesAhead() bool {
	if g.Plan.Operation == model.OpDeploy {
		return g.deployWritesDisk()
	}
	return slices.ContainsFunc(g.Plan.RequestedSteps, audit.DestroysData)
}

// retry repeats the failed request. Its steps stay on the server, since their arguments may be secret.
func (g guide) retry() move {
	return move{
		command: g.ownCommand("retry"),
		request: Request{Method: http.MethodPost, Path: "/unironic/nodes/" + g.Status.UUID + "/retry", Version: apiVersion},
		allowed: g.may(access.Provision), erases: slices.ContainsFunc(g.FailedRequest.Steps, audit.DestroysData),
	}
}

// power takes the client's word for the action, and the API's.
func (g guide) power(action string, target model.Power) move {
	return move{
		command: g.command(action), allowed: g.may(access.Operate),
		request: g.request(http.MethodPut, "/states/power", RequestBody{Target: string(target)}),
	}
}

func (g guide) setMaintenance(reason string) move {
	return move{
		command: g.command("maintenance set", "--reason '"+reason+"'"), allowed: g.may(access.Provision),
		request: g.request(http.MethodPut, "/maintenance", RequestBody{Reason: reason}),
	}
}

func (g guide) liftMaintenance() move {
	return move{
		command: g.command("maintenance unset"), allowed: g.may(access.Provision), lifts: true,
		request: g.request(http.MethodDelete, "/maintenance", RequestBody{}),
	}
}

func (g guide) deleteNode() move {
	return move{
		command: g.command("delete"), allowed: g.may(access.DeleteNode), deletes: true,
		request: g.request(http.MethodDelete, "", RequestBody{}),
	}
}
