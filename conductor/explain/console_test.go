package explain

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/internal/access"
)

// failedBoot explains a deploy whose agent never called. change may alter the details and the recording.
func failedBoot(output string, change func(*model.NodeDetails, *model.Recording)) Explanation {
	started := time.Now()
	d := details(model.DeployFailed, func(d *model.NodeDetails) {
		d.Node.Interfaces = map[string]string{"power": "ipmitool"}
		d.Node.StateCause = model.Reason{Code: "timeout", Problem: model.ProblemAgentSilent, Severity: model.Failure}
		d.Status.Failure = &d.Node.StateCause
		d.Steps = []model.StepRun{
			{Operation: "deploy", RequestID: "a", Step: plan.StepStartMachine, StartedAt: started, Outcome: model.StepDone},
		}
	})
	recording := model.Recording{
		ID: 7, Operation: model.OpDeploy, RequestID: "a", StartedAt: started, EndedAt: &started,
		Outcome: model.StepFailed, LiveAt: &started, Size: int64(len(output)),
	}
	change(d, &recording)
	e := Node(d, access.Unlimited)
	if recording.ID == 0 {
		e.AddRecordings(d, nil, nil)
	} else {
		e.AddRecordings(d, []model.Recording{recording}, []byte(output))
	}
	return e
}

func TestAPanicIsQuotedWhateverFollowsIt(t *testing.T) {
	output := "[    0.9] Initramfs unpacking failed: junk\r\nDEBUG: no bug\r\nrootpwd=hunter2 <b>\r\n" +
		"[    1.500000] Kernel panic - not syncing: \x1b[31mno init\x1b]0;title\a\r\n"
	for i := range 1500 {
		output += fmt.Sprintf("[    1.600000]  frame_%d+0x118/0x2f0\r\n", i)
	}
	output += "---[ end Kernel panic - not syncing: no init ]---\r\n\x1b[2J\x1b[1;1H" + strings.Repeat("POST\r\n", 20)
	e := failedBoot(output, func(*model.NodeDetails, *model.Recording) {})
	assert.Equal(t, &Console{Operation: "deploy", Path: "/unironic/nodes/" + someUUID + "/recordings/7", Lines: []string{
		"[    0.9] Initramfs unpacking failed: junk", omitted, "rootpwd=****** <b>",
		"[    1.500000] Kernel panic - not syncing: no init", omitted,
		"POST", "POST", "POST", "POST", "POST", "POST", "POST", "POST",
	}}, e.Console)
	assert.Contains(t, e.Advice, "The recorded console")
}

func TestExplainSaysWhyARecordingLacksSomething(t *testing.T) {
	type change = func(*model.NodeDetails, *model.Recording)
	const gap = "\r\n" + model.ConsoleNotePrefix + "output may be missing]\r\n"
	troubled := func(_ *model.NodeDetails, r *model.Recording) { r.Trouble = "It is in use." }
	late := func(_ *model.NodeDetails, r *model.Recording) { r.LiveAt = new(r.StartedAt.Add(2 * time.Second)) }
	unchanged := func(*model.NodeDetails, *model.Recording) {}
	for note, test := range map[string]struct {
		output string
		change change
	}{
		"Nothing was recorded. It is in use.":       {gap, troubled},
		"Some output may be missing. It is in use.": {gap + "POST", troubled},
		"The machine printed nothing":               {"", unchanged},
		"connected 2.0 s after the machine":         {"", late},
		"Or the output came too early":              {"POST", late},
		"No kernel wrote to this port":              {"POST", unchanged},
		"before the console was connected":          {"", func(_ *model.NodeDetails, r *model.Recording) { r.LiveAt = nil }},
		"printed so far":                            {"", func(_ *model.NodeDetails, r *model.Recording) { r.EndedAt = nil }},
		"--record-consoles":                         {"", func(_ *model.NodeDetails, r *model.Recording) { r.ID = 0 }},
	} {
		assert.Contains(t, failedBoot(test.output, test.change).Console.Note, note)
	}
	flooded := func(_ *model.NodeDetails, r *model.Recording) { r.Size = model.ConsoleBytesKept }
	assert.Empty(t, failedBoot("noise", flooded).Console.Note, "the kernel's lines may have been pushed out")
}

func TestOnlyTheBootThatTheNodeShowsIsQuoted(t *testing.T) {
	for name, change := range map[string]func(*model.NodeDetails, *model.Recording){
		"it succeeded": func(d *model.NodeDetails, r *model.Recording) {
			r.Outcome, d.Node.StateCause.Problem = model.StepDone, model.ProblemTimeout
		},
		"the node has moved on": func(d *model.NodeDetails, _ *model.Recording) { d.Node.StateCause.Severity = model.Info },
		"it failed before power-on": func(d *model.NodeDetails, _ *model.Recording) {
			d.Steps[0].Step, d.Node.StateCause.Problem = plan.StepCheckImage, model.ProblemTimeout
		},
		"a later run has failed": func(d *model.NodeDetails, r *model.Recording) {
			d.Steps = append(d.Steps, model.StepRun{Operation: "undeploy", StartedAt: r.StartedAt.Add(time.Second)})
			d.Node.StateCause.Problem = model.ProblemTimeout
		},
	} {
		e := failedBoot("POST", change)
		assert.Nil(t, e.Console, name)
		assert.Len(t, e.Recordings, 1, name)
	}
}
