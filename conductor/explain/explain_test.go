package explain

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/lifecycle"
	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/internal/access"
)

const someUUID = "0b1c2d3e-0000-4000-8000-000000000001"

func details(state model.State, change ...func(*model.NodeDetails)) *model.NodeDetails {
	d := &model.NodeDetails{
		Node:   &model.Node{State: state, Busy: lifecycle.KindOf(state) == lifecycle.Working},
		Status: model.Status{UUID: someUUID, Name: "n", State: state, Served: true, HasPlan: lifecycle.HasWork(state)},
	}
	for _, apply := range change {
		apply(d)
	}
	return d
}

func commands(d *model.NodeDetails) (all []string) {
	for _, way := range Node(d, access.Unlimited).WaysOut {
		all = append(all, way.Commands...)
	}
	return all
}

func TestEveryStateHasAWayOutThatTheStateMachineTakes(t *testing.T) {
	for _, state := range lifecycle.States() {
		if state != model.Active && state != model.Available {
			assert.NotEmpty(t, Node(details(state), access.Unlimited).WaysOut, state)
		}
		for _, exit := range exits[state] {
			node := &model.Node{State: state}
			for _, verb := range exit.verbs {
				assert.NoError(t, lifecycle.Apply(node, verb), exit.label)
			}
		}
	}
}

func TestTheHistoryLeavesOutWhatOnlyRepeats(t *testing.T) {
	d := details(model.DeployFailed)
	for eventType, code := range map[string]string{
		"deploying": model.LastErrorCode, "deployment_end": "deployment_end", model.EventAudit: "image_chosen",
	} {
		d.History = append(d.History, &model.Event{Type: eventType, Reason: model.Reason{Code: code}})
	}
	history := Node(d, access.Unlimited).History
	require.Len(t, history, 1)
	assert.Equal(t, "image_chosen", history[0].Code)
}

func TestNothingIsOfferedThatWouldWipeWhatMustStay(t *testing.T) {
	duplicate := model.Status{State: model.Active}
	for _, state := range lifecycle.States() {
		protected := commands(details(state, func(d *model.NodeDetails) {
			d.Node.Protected, d.Status.Name, d.Status.Failure = true, "site~n", &model.Reason{Code: "no_answer"}
		}))
		assert.NotRegexp(t, "undeploy|rebuild|delete", strings.Join(protected, "\n"), state)
		shared := commands(details(state, func(d *model.NodeDetails) { d.Duplicates = []model.Status{duplicate} }))
		assert.NotRegexp(t, "provide", strings.Join(shared, "\n"), state)
	}
	manual := details(model.CleanFailed, func(d *model.NodeDetails) { d.Node.TargetState = model.Manageable })
	assert.Equal(t, []string{"baremetal node manage n"}, commands(manual))
}

func TestOnlyAPlainNameGoesIntoACommand(t *testing.T) {
	for name, word := range map[string]string{
		"worker-0.example": "worker-0.example", "site~Host": "site~Host",
		"": someUUID, "~root": someUUID, "--help": someUUID, "a b": someUUID, "a;b": someUUID, "a~$(b)": someUUID, "a\n": someUUID,
	} {
		assert.Equal(t, []string{"baremetal node manage " + word},
			commands(details(model.Enroll, func(d *model.NodeDetails) { d.Status.Name = name })))
	}
}

func TestNoSecretOfAPlanOrABootIsShown(t *testing.T) {
	const words = "insert http://boot/media/hidden-path/boot.iso with hidden-token from " +
		"https://user:hidden-login@origin/x"
	step := model.Step{
		Name: "update_firmware", URL: "http://hidden-url", Component: "hidden-choice",
		Requested: &model.RequestedStep{Args: model.Object{"a": "hidden-arg"}},
	}
	plan := &model.Plan{
		Steps: []model.Step{step}, RequestedSteps: []model.RequestedStep{*step.Requested}, RescuePassword: "hidden-rescue", Image: &model.Image{URL: "http://hidden-image"},
		Progress: model.Progress{WaitingFor: words, StartedAt: time.Now()}, Failure: &model.PlanFailure{Reason: model.Reason{Text: words}},
	}
	shown, err := json.Marshal(Node(details(model.RescueWait, func(d *model.NodeDetails) {
		d.Plan, d.Node.DriverInfo = plan, model.Object{"redfish_password": "hidden-password"}
		d.Boot = &model.Boot{
			Secret: "hidden-path", Token: "hidden-token", Record: []byte(`"hidden-record"`),
			Milestones: []model.Milestone{{Name: "seen"}},
		}
	}), access.Unlimited))
	require.NoError(t, err)
	assert.NotContains(t, string(shown), "hidden")
	assert.Contains(t, string(shown), "insert http://boot/media/******/boot.iso")
}

func TestAnImportedNodeIsToldToGetItsPassword(t *testing.T) {
	d := details(model.Active, func(d *model.NodeDetails) {
		d.Node.Interfaces, d.Node.DriverInfo = map[string]string{"power": "ipmitool"},
			model.Object{plan.AwaitedKey: "ipmi_password"}
		d.Status.Imported = d.Node
	})
	assert.Equal(t, []string{`baremetal node set n --driver-info "ipmi_password=${BMC_PASSWORD:?}"`}, commands(d))
	d.Node.DriverInfo["ipmi_password"] = "given"
	assert.Empty(t, Node(d, access.Unlimited).Problem)
}

func TestTriageGroupsByProblemAndIsBounded(t *testing.T) {
	now := time.Now()
	fleet := []*model.Status{
		{State: model.Active, Served: true},
		{State: model.Active, Served: true, Maintenance: true, MaintenanceReason: "a new fan"},
		{State: model.DeployHold, Served: true, HasPlan: true},
	}
	for i := range 50 {
		fleet = append(fleet, &model.Status{
			Name: fmt.Sprint(i), State: model.DeployFailed, Served: true, Since: now.Add(-time.Duration(i) * time.Hour), Failure: &model.Reason{Code: "no_answer"},
		})
	}
	var groups []string
	attention := Triage(now, fleet, access.Unlimited, 20)
	for _, group := range attention.Groups {
		groups = append(groups, fmt.Sprint(group.Problem, " ", group.Count, " ", len(group.Nodes)))
	}
	assert.Equal(t, []string{"no_answer 50 20", "held 1 1", "maintenance 1 1"}, groups)
	assert.Equal(t, "49", attention.Groups[0].Nodes[0].Name, "the oldest comes first")
}
