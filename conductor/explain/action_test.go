package explain

import (
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/lifecycle"
	"unironic/db/model"
	"unironic/internal/access"
)

func actions(d *model.NodeDetails, rights access.Rights) map[string]*Action {
	byID := map[string]*Action{}
	for _, way := range Node(d, rights).WaysOut {
		if way.Action != nil {
			byID[way.Action.ID] = way.Action
		}
	}
	return byID
}

// everyWay has the ways out of each state with each problem, in maintenance and out of it.
func everyWay() (ways []Way) {
	for _, state := range lifecycle.States() {
		for _, described := range append([]description{{}}, problems...) {
			for _, variant := range []func(*model.NodeDetails){
				func(*model.NodeDetails) {},
				func(d *model.NodeDetails) { d.Node.Maintenance = true },
				func(d *model.NodeDetails) {
					d.Status.UnreadableFields, d.Status.HasPlan = []string{"driver_info"}, true
					d.Node.DriverInfo, d.Node.InstanceInfo = model.UnreadableObject(), model.UnreadableObject()
					d.Node.Properties, d.Node.NetworkData = model.UnreadableObject(), model.UnreadableObject()
				},
			} {
				d := details(state, variant)
				d.Node.Interfaces = map[string]string{"power": "redfish"}
				d.Boot = &model.Boot{Milestones: []model.Milestone{{Name: model.MilestoneLookup}}}
				ways = append(ways, waysOut(d, described.problem, access.Unlimited)...)
			}
		}
	}
	return ways
}

func TestAnActionHasARequestForEachCommandAndSaysWhatItRisks(t *testing.T) {
	for _, way := range everyWay() {
		all := strings.Join(way.Commands, "\n")
		if len(way.Commands) > 1 {
			assert.Equal(t, strings.Contains(all, "maintenance unset"), strings.Contains(way.Text, "This lifts"), way.Text)
		}
		if way.Action == nil {
			continue
		}
		assert.Len(t, way.Action.Requests, len(way.Commands), way.Text)
		assert.NotContains(t, all, "${", way.Text)
		assert.Equal(t, strings.Contains(all, "maintenance unset"), way.Action.LiftsMaintenance != "", way.Text)
		assert.Equal(t, strings.Contains(all, "node delete"), way.Action.DeletesNode, way.Text)
		erases := strings.Contains(all, "deploy") || strings.Contains(all, "provide") || strings.Contains(all, "rebuild")
		assert.Equal(t, erases, way.Action.ErasesDisks, way.Text)
		assert.Equal(t, erases, strings.Contains(way.Text, "erases"), way.Text)
	}
}

// parseCommands has the installed client parse each line, and prints those that it cannot.
const parseCommands = `
import shlex, sys
from cliff.commandmanager import CommandManager
commands = CommandManager("openstack.baremetal.v1")
for line in sys.stdin:
    try:
        factory, name, arguments = commands.find_command(shlex.split(line))
        factory(None, None).get_parser(name).parse_args(arguments)
    except (ValueError, SystemExit):
        print(line, end="")
`

func TestDebiansClientKnowsEveryCommand(t *testing.T) {
	if _, err := os.Stat("/usr/lib/python3/dist-packages/ironicclient"); err != nil {
		require.Empty(t, os.Getenv("CI"), "%v", err)
		t.Skip("python3-ironicclient is not installed")
	}
	const unknown = "baremetal node no-such-verb n\n"
	lines := map[string]bool{unknown: true}
	for _, way := range everyWay() {
		for _, command := range way.Commands {
			if strings.HasPrefix(command, "baremetal ") {
				lines[command+"\n"] = true
			}
		}
	}
	require.Greater(t, len(lines), 25)
	python := exec.Command("/usr/bin/python3", "-c", parseCommands)
	python.Stdin = strings.NewReader(strings.Join(slices.Sorted(maps.Keys(lines)), ""))
	refused, err := python.Output()
	require.NoError(t, err)
	assert.Equal(t, unknown, string(refused))
}

func TestAnActionIsOfferedOnlyToWhoMayTakeIt(t *testing.T) {
	d := details(model.ServiceFailed, func(d *model.NodeDetails) {
		d.Node.Owner, d.Node.Lessee = new("red"), new("blue")
		d.Status.Failure = &model.Reason{Problem: noAnswer}
		d.FailedRequest = &model.FailedRequest{AskedBy: model.Actor{Project: "red"}}
	})
	var nobody access.Rights
	for name, test := range map[string]struct {
		rights access.Rights
		want   []string
	}{
		"an admin":             {access.Unlimited, []string{"delete", "service_again", "to_instance", "undeploy"}},
		"a read-only admin":    {access.Rights{System: access.Admin, ReadOnly: true}, nil},
		"a system reader":      {access.Rights{System: access.Reader}, nil},
		"the owner's member":   {nobody.With("red", access.Member), []string{"service_again", "to_instance", "undeploy"}},
		"the lessee's member":  {nobody.With("blue", access.Member), nil},
		"the lessee's manager": {nobody.With("blue", access.Manager), []string{"to_instance", "undeploy"}},
	} {
		assert.Equal(t, test.want, slices.Sorted(maps.Keys(actions(d, test.rights))), name)
	}
}

func TestAWayThatLiftsAMaintenanceSaysWhose(t *testing.T) {
	const failure = "The cleaning failed."
	byRita := model.Reason{Code: "maintenance_requested", Actor: model.Actor{User: "rita"}}
	byFailure := model.Reason{Code: "step_failed", Text: failure}
	lessee := access.Rights{}.With("blue", access.Manager)
	for _, test := range []struct {
		cause  model.Reason
		fault  model.Fault
		reason string
		rights access.Rights
		want   string
	}{
		{byRita, model.NoFault, "a new fan", access.Unlimited, `the maintenance that rita set, whose reason is "a new fan"`},
		{byRita, model.CleanFailure, " ", access.Unlimited, "the maintenance that rita set, for which no reason was given"},
		{byRita, model.NoFault, "a new fan", lessee, `a person's maintenance, whose reason is "a new fan"`},
		{byFailure, model.CleanFailure, "a new fan", access.Unlimited, `a person's maintenance, whose reason is "a new fan"`},
		{byFailure, model.CleanFailure, "the BMC's words", lessee, "the node's maintenance"},
		{byFailure, model.CleanFailure, failure, access.Unlimited, "the maintenance that the failure set"},
	} {
		d := details(model.CleanFailed, func(d *model.NodeDetails) {
			d.Node.Maintenance, d.Node.Fault, d.Node.Lessee = true, test.fault, new("blue")
			d.Node.MaintenanceCause, d.Node.MaintenanceReason = &test.cause, &test.reason
		})
		way := Node(d, test.rights).WaysOut[1]
		assert.Equal(t, "Go back to manageable. This lifts "+test.want+":", way.Text)
		assert.Equal(t, "This lifts "+test.want+".", way.Action.LiftsMaintenance)
	}
}

func TestARefusedLoginIsNoLongerBlamedOnceItIsMended(t *testing.T) {
	for since, want := range map[model.BMCFailure]Problem{
		"": credentials, model.BMCFailed: credentials, model.BMCEdited: tryAgain, model.BMCAnswered: tryAgain,
	} {
		d := details(model.DeployFailed, func(d *model.NodeDetails) {
			d.Status.Failure, d.Status.BMCFailure = &model.Reason{Problem: credentials}, since
		})
		assert.Equal(t, want, Node(d, access.Unlimited).Problem, since)
		d.Status.PollFailures = 1
		assert.Equal(t, credentials, Node(d, access.Unlimited).Problem, since)
	}
}
