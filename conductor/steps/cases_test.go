package steps

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/plan"
	"unironic/db/model"
)

// stepCase is one run of a plan. Writes, warnings and the failure are always compared, so empty means none.
type stepCase struct {
	given func(*rig)
	// plan replaces the table's.
	plan planner
	// writes is in the form of timeline.written.
	writes string
	// warns lists the codes of the warnings.
	warns string
	// fails is a part of the failure's text. Its problem is step_failed, unless the case names another.
	fails   string
	problem model.Problem
	// takes, if set, is how long the plan runs. The pauses between attempts may add up to a minute.
	takes time.Duration
	then  func(*testing.T, *rig)
}

func runCases(t *testing.T, usualPlan planner, cases map[string]stepCase) {
	t.Helper()
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			if test.given != nil {
				test.given(r)
			}
			if test.plan == nil {
				test.plan = usualPlan
			}
			started := r.now
			failed := r.run(test.plan(r))

			assert.Equal(t, test.writes, r.written(), "writes")
			assert.Equal(t, test.warns, r.warningCodes(), "warnings: %v", r.warnings)
			if test.fails == "" {
				require.Nil(t, failed)
			} else {
				require.NotNil(t, failed)
				assert.Contains(t, failed.text, test.fails)
				assert.Equal(t, cmp.Or(test.problem, model.ProblemStepFailed), failed.problem)
			}
			if test.takes > 0 {
				assertAbout(t, test.takes, r.now.Sub(started))
			}
			if test.then != nil {
				test.then(t, r)
			}
		})
	}
}

func assertAbout(t *testing.T, want, got time.Duration) {
	t.Helper()
	assert.True(t, want <= got && got < want+time.Minute, "it took %s, and should take %s", got, want)
}

// all joins the parts of a setup.
func all(parts ...func(*rig)) func(*rig) {
	return func(r *rig) {
		for _, part := range parts {
			part(r)
		}
	}
}

// next scripts the next calls whose name starts so.
func next(call string, faults ...fault) func(*rig) {
	return func(r *rig) { r.scripts = append(r.scripts, &script{call: call, faults: slices.Clone(faults)}) }
}

// every scripts all calls whose name starts so.
func every(call string, always fault) func(*rig) {
	return func(r *rig) {
		r.scripts = append(r.scripts, &script{call: call, faults: []fault{always}, repeats: true})
	}
}

func driverInfo(key string, value any) func(*rig) {
	return func(r *rig) { r.node.DriverInfo[key] = value }
}

func instanceInfo(key string, value any) func(*rig) {
	return func(r *rig) {
		if text, isText := value.(string); isText {
			r.node.InstanceInfo[key] = r.withOrigin(text)
		} else {
			r.node.InstanceInfo[key] = value
		}
	}
}

func learned(what model.Learned) func(*rig) { return func(r *rig) { r.node.Learned = what } }

func neverOff(r *rig) {
	switchedOn(r)
	r.node.DisablePowerOff = true
}

// withOrigin puts the file server's URL in place of ORIGIN.
func (r *rig) withOrigin(text string) string { return strings.ReplaceAll(text, "ORIGIN", r.origin) }

// planner makes a plan once the rig is set up.
type planner func(*rig) *model.Plan

func only(operation model.Operation, names ...string) planner {
	return func(*rig) *model.Plan { return &model.Plan{Operation: operation, Steps: plan.Named(names...)} }
}

// verb takes each requested step as its name, perhaps followed by a space and its arguments in JSON.
func verb(name string, requested ...string) planner {
	return planFor(name, plan.Arguments{RescuePassword: "hunter2"}, requested)
}

// outOfBand is a manual cleaning with no agent.
func outOfBand(requested ...string) planner {
	return planFor("clean", plan.Arguments{DisableRamdisk: true}, requested)
}

func planFor(verb string, usual plan.Arguments, requested []string) planner {
	return func(r *rig) *model.Plan {
		arguments := usual
		for _, text := range requested {
			name, args, _ := strings.Cut(r.withOrigin(text), " ")
			step := model.RequestedStep{Priority: 70, Args: decoded[model.Object](r.t, cmp.Or(args, "{}"))}
			step.Interface, step.Name, _ = strings.Cut(name, ".")
			arguments.RequestedSteps = append(arguments.RequestedSteps, step)
		}
		work, err := r.tools.PlanFor(verb, r.node, r.store.ports, arguments)
		require.NoError(r.t, err)
		return work
	}
}

func powerTo(target model.Power) planner {
	return func(r *rig) *model.Plan {
		work, _, _ := plan.Power(r.node, target, 0)
		return work
	}
}

func undeploy(r *rig) *model.Plan { return plan.Undeploy(r.node) }

// resumed goes on with the plan that the setup has left unfinished.
func resumed(r *rig) *model.Plan { return r.store.load() }
