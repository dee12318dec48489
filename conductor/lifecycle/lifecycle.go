// Package lifecycle is Ironic's provision state machine as a table. It does no I/O.
//
// A stable state has no target. Every other state keeps one, the failed states too.
//
// Terms:
//   - An event is what moves a node from one state to the next. A verb is an event that a client may ask for.
//   - The target is the stable state that a node is heading for.
//   - A state's kind says what goes on in it: nothing, a conductor's work, a wait, a hold, or nothing after a failure.
package lifecycle

import (
	"fmt"
	"maps"
	"slices"

	"unironic/db/model"
)

// Event is a client's verb or one of the conductor's own moves.
type Event string

// The verbs.
const (
	Manage   Event = "manage"
	Provide  Event = "provide"
	Clean    Event = "clean"
	Inspect  Event = "inspect"
	Adopt    Event = "adopt"
	Deploy   Event = "active"
	Rebuild  Event = "rebuild"
	Undeploy Event = "deleted"
	Abort    Event = "abort"
	Unhold   Event = "unhold"
	Rescue   Event = "rescue"
	Unrescue Event = "unrescue"
	Service  Event = "service"
)

// The conductor's moves.
const (
	Done   Event = "done"
	Fail   Event = "fail"
	Wait   Event = "wait"
	Resume Event = "resume"
	Hold   Event = "hold"
)

// targets says where each verb heads. NoState leaves the node's target as it is.
var targets = map[Event]model.State{
	Manage: model.Manageable, Provide: model.Available, Clean: model.Manageable, Inspect: model.Manageable,
	Adopt: model.Active, Deploy: model.Active, Rebuild: model.Active, Undeploy: model.Available,
	Rescue: model.Rescue, Unrescue: model.Active, Service: model.Active,
	Abort: model.NoState, Unhold: model.NoState,
}

// Kind groups the states by what goes on in them.
type Kind int

// A conductor is at work on a Working node. A Waiting one waits for its machine, a Held one for a person.
const (
	Stable Kind = iota + 1
	Working
	Waiting
	Held
	Failed
)

type moves map[Event]model.State

type row struct {
	kind  Kind
	moves moves
}

// theTarget stands for wherever the node was heading.
const theTarget model.State = "(target)"

// table has all of Ironic's moves, even some that our conductor never makes: it resumes before it fails or finishes.
var table = map[model.State]row{
	model.Enroll:     {Stable, moves{Manage: model.Verifying}},
	model.Verifying:  {Working, moves{Done: model.Manageable, Fail: model.Enroll}},
	model.Manageable: {Stable, moves{Provide: model.Cleaning, Clean: model.Cleaning, Inspect: model.Inspecting, Adopt: model.Adopting}},

	model.Inspecting:    {Working, moves{Done: model.Manageable, Wait: model.InspectWait, Fail: model.InspectFailed}},
	model.InspectWait:   {Waiting, moves{Abort: model.InspectFailed, Resume: model.Inspecting, Done: model.Manageable, Fail: model.InspectFailed}},
	model.InspectFailed: {Failed, moves{Manage: model.Manageable, Inspect: model.Inspecting}},

	model.Cleaning:    {Working, moves{Done: theTarget, Wait: model.CleanWait, Hold: model.CleanHold, Fail: model.CleanFailed}},
	model.CleanWait:   {Waiting, moves{Abort: model.CleanFailed, Resume: model.Cleaning, Hold: model.CleanHold, Fail: model.CleanFailed}},
	model.CleanHold:   {Held, moves{Unhold: model.CleanWait, Abort: model.CleanFailed}},
	model.CleanFailed: {Failed, moves{Manage: model.Manageable}},

	model.Available:    {Stable, moves{Deploy: model.Deploying, Manage: model.Manageable}},
	model.Deploying:    {Working, moves{Done: model.Active, Wait: model.DeployWait, Hold: model.DeployHold, Fail: model.DeployFailed}},
	model.DeployWait:   {Waiting, moves{Undeploy: model.Deleting, Abort: model.DeployFailed, Resume: model.Deploying, Hold: model.DeployHold, Fail: model.DeployFailed}},
	model.DeployHold:   {Held, moves{Unhold: model.DeployWait, Abort: model.DeployFailed}},
	model.DeployFailed: {Failed, moves{Deploy: model.Deploying, Rebuild: model.Deploying, Undeploy: model.Deleting}},

	model.Active:   {Stable, moves{Rebuild: model.Deploying, Undeploy: model.Deleting, Rescue: model.Rescuing, Service: model.Servicing}},
	model.Deleting: {Working, moves{Done: model.Cleaning, Fail: model.Error}},
	model.Error:    {Stable, moves{Rebuild: model.Deploying, Undeploy: model.Deleting}},

	model.Adopting:    {Working, moves{Done: model.Active, Fail: model.AdoptFailed}},
	model.AdoptFailed: {Failed, moves{Adopt: model.Adopting, Manage: model.Manageable}},

	model.Rescuing:       {Working, moves{Done: model.Rescue, Wait: model.RescueWait, Fail: model.RescueFailed}},
	model.RescueWait:     {Waiting, moves{Abort: model.RescueFailed, Undeploy: model.Deleting, Resume: model.Rescuing, Fail: model.RescueFailed}},
	model.Rescue:         {Stable, moves{Rescue: model.Rescuing, Unrescue: model.Unrescuing, Undeploy: model.Deleting}},
	model.RescueFailed:   {Failed, moves{Rescue: model.Rescuing, Unrescue: model.Unrescuing, Undeploy: model.Deleting}},
	model.Unrescuing:     {Working, moves{Done: model.Active, Fail: model.UnrescueFailed}},
	model.UnrescueFailed: {Failed, moves{Rescue: model.Rescuing, Unrescue: model.Unrescuing, Undeploy: model.Deleting}},

	model.Servicing:     {Working, moves{Done: model.Active, Wait: model.ServiceWait, Hold: model.ServiceHold, Fail: model.ServiceFailed}},
	model.ServiceWait:   {Waiting, moves{Abort: model.ServiceFailed, Undeploy: model.Deleting, Resume: model.Servicing, Hold: model.ServiceHold, Fail: model.ServiceFailed}},
	model.ServiceHold:   {Held, moves{Unhold: model.ServiceWait, Service: model.Servicing, Abort: model.ServiceFailed, Fail: model.ServiceFailed}},
	model.ServiceFailed: {Failed, moves{Service: model.Servicing, Rescue: model.Rescuing, Abort: model.Active, Undeploy: model.Deleting, Wait: model.ServiceWait, Hold: model.ServiceHold}},
}

// States lists every state, sorted.
func States() []model.State { return slices.Sorted(maps.Keys(table)) }

// KindOf returns a state's kind, or 0 if there is no such state.
func KindOf(state model.State) Kind { return table[state].kind }

// HasWork reports whether a node in this state must have a plan.
func HasWork(state model.State) bool {
	return slices.Contains([]Kind{Working, Waiting, Held}, KindOf(state))
}

// Verbs lists what a client may ask for in a state, sorted.
func Verbs(state model.State) []Event {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(table[state].moves)), func(event Event) bool {
		_, isVerb := targets[event]
		return !isVerb
	})
}

// Apply moves a node's state and target.
func Apply(node *model.Node, event Event) error {
	next, ok := table[node.State].moves[event]
	if !ok {
		return fmt.Errorf("state %q has no move %q", node.State, event)
	}
	if target := targets[event]; target != model.NoState {
		node.TargetState = target
	}
	if next == theTarget {
		next = node.TargetState
		if node.Retired {
			next = model.Manageable
		}
	}
	node.State = next
	if KindOf(next) == Stable {
		node.TargetState = model.NoState
	}
	return nil
}

// Deletable lists the states in which a node may be deleted without maintenance.
func Deletable() []model.State {
	return []model.State{model.Enroll, model.Manageable, model.Available, model.AdoptFailed}
}

// InUse reports whether a node in this state is using its machine, so that no other node may touch that.
func InUse(state model.State) bool {
	return !slices.Contains([]model.State{
		model.Enroll, model.Verifying, model.Manageable, model.Available, model.Error, model.Deleting,
		model.InspectFailed, model.CleanFailed, model.DeployFailed, model.AdoptFailed,
	}, state)
}

// MayHoldMachine adds to InUse the states in which an instance may still be running.
func MayHoldMachine(state model.State) bool {
	return InUse(state) || state == model.Deleting || state == model.DeployFailed || state == model.Error
}
