package steps

import (
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/plan"
	"unironic/db/model"
)

func TestTheCatalogHasARowForEachNameOfAStep(t *testing.T) {
	t.Parallel()
	file, err := parser.ParseFile(token.NewFileSet(), "../plan/names.go", nil, 0)
	require.NoError(t, err)
	var names []string
	for node := range ast.Preorder(file) {
		if constant, ok := node.(*ast.ValueSpec); ok && strings.HasPrefix(constant.Names[0].Name, "Step") {
			name, err := strconv.Unquote(constant.Values[0].(*ast.BasicLit).Value)
			require.NoError(t, err)
			names = append(names, name)
		}
	}
	assert.ElementsMatch(t, names, slices.Collect(maps.Keys(catalog)))

	_, known := (&Tools{}).Definition("a step of a later release")
	assert.False(t, known)
}

func TestDefinitions(t *testing.T) {
	t.Parallel()
	tools := &Tools{Settings: plan.Settings{}.WithDefaults()}
	const hour, minute, second = time.Hour, time.Minute, time.Second
	for name, test := range map[string]struct {
		step, changeOf string
		want           Definition
	}{
		"most steps": {plan.StepPowerOn, "", Definition{Timeout: hour, RetryBudget: minute}},
		"verify":     {plan.StepVerify, "", Definition{Timeout: hour, RetryBudget: 15 * second, FailsQuickly: true}},
		"a download": {plan.StepCheckImage, "", Definition{Timeout: hour, RetryBudget: 15 * second}},
		"a queue": {
			plan.StepTakeCleanSlot, "", Definition{Waits: true, Timeout: 10 * minute, RetryBudget: 5 * minute},
		},
		"the logs":   {plan.StepCollectLogs, "", Definition{Optional: true, Timeout: 30 * second}},
		"a BMC task": {plan.StepFollowTask, "", Definition{Waits: true, Timeout: hour, RetryBudget: 20 * minute}},
		"the agent": {
			plan.StepRunAgentStep, "",
			Definition{Waits: true, OnAgent: true, Timeout: 10 * minute, RetryBudget: 5 * minute},
		},

		"a reboot while the BMC may restart": {
			plan.StepPowerOff, "bmc", Definition{Timeout: hour, RetryBudget: 20 * minute},
		},
		"a reboot for the BIOS": {plan.StepPowerOff, "bios", Definition{Timeout: hour, RetryBudget: minute}},
		"the request itself":    {plan.StepUpdateFirmware, "bmc", Definition{Timeout: hour, RetryBudget: minute}},
	} {
		work := &model.Plan{Steps: plan.Named(test.step)}
		if test.changeOf != "" {
			work.Change = &model.BMCChange{Subject: test.changeOf}
		}
		got, _ := tools.Definition(test.step)
		got = tools.DuringChange(got, work)
		got.Run = nil
		assert.Equal(t, test.want, got, name)
	}
}
