package inspection_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/inspection"
	"unironic/db/model"
)

func rule(t *testing.T, conditions, actions string) *model.InspectionRule {
	t.Helper()
	return &model.InspectionRule{
		Record:     model.Record{UUID: "r1"},
		Conditions: decode[[]model.Object](t, "["+conditions+"]"), Actions: decode[[]model.Object](t, "["+actions+"]"),
	}
}

func withRules(t *testing.T, rules ...*model.InspectionRule) inspection.Input {
	t.Helper()
	in := input(t)
	in.Rules = rules
	return in
}

func TestConditions(t *testing.T) {
	t.Parallel()
	for condition, want := range map[string]bool{
		`"eq", "args": ["{node.driver}", "ipmi"]`:                                                    true,
		`"! eq", "args": {"values": ["{node.driver}", "ipmi"]}`:                                      false,
		`"eq", "args": [["{inventory[cpu][count]}", 16, "16"]]`:                                      true,
		`"eq", "args": [9007199254740993, 9007199254740992]`:                                         false,
		`"eq", "args": ["{inventory[no]}", "{inventory[no]}"]`:                                       false,
		`"eq", "args": ["{inventory[disks][0][rotational]}", "False"]`:                               true,
		`"eq", "args": ["{node.driver_info[ipmi_password]}", "node-secret"]`:                         false,
		`"gt", "args": ["{inventory[cpu][count]}", 9, 2]`:                                            true,
		`"gt", "args": {"values": ["{inventory[cpu][count]}", 9], "force_strings": true}`:            false,
		`"lt", "args": ["{inventory[cpu][count]}", 16]`:                                              false,
		`"lt", "args": ["{inventory[disks][0][wwn]}", 16]`:                                           false,
		`"is-empty", "args": ["{inventory[no][such]}"]`:                                              true,
		`"is-empty", "args": ["{inventory[cpu][flags]}"]`:                                            false,
		`"is-none", "args": ["{inventory[disks][0][wwn]}"]`:                                          true,
		`"is-none", "args": [""]`:                                                                    false,
		`"is-true", "args": ["{inventory[cpu][count]}"]`:                                             true,
		`"is-true", "args": ["{node.maintenance}"]`:                                                  false,
		`"is-false", "args": ["No"]`:                                                                 true,
		`"is-false", "args": ["{inventory[no]}"]`:                                                    false,
		`"one-of", "args": ["{node.properties[cpu_arch]}", ["aarch64", "x86_64"]]`:                   true,
		`"one-of", "args": ["svm", "{inventory[cpu][flags]}"]`:                                       false,
		`"in-net", "args": ["{inventory[bmc_address]}", "192.0.2.0/24"]`:                             true,
		`"in-net", "args": ["{inventory[hostname]}", "192.0.2.0/24"]`:                                false,
		`"matches", "args": ["{inventory[system_vendor][manufacturer]}", "Dell"]`:                    false,
		`"matches", "args": ["{inventory[cpu][count]}", "1|\\d{2}"]`:                                 true,
		`"contains", "args": ["{inventory[system_vendor][manufacturer]}", "(?i)dell"]`:               true,
		`"contains", "args": ["{inventory[no]}", "inventory"]`:                                       false,
		`"eq", "args": ["{node.driver}", "{item}"], "loop": ["ipmi", "redfish"]`:                     true,
		`"eq", "args": ["{node.driver}", "{item}"], "loop": ["ipmi", "redfish"], "multiple": "all"`:  false,
		`"!eq", "args": ["{node.driver}", "{item}"], "loop": ["ilo", "redfish"], "multiple": "all"`:  true,
		`"eq", "args": ["{node.driver}", "{item}"], "loop": ["ipmi", "redfish"], "multiple": "last"`: false,
		`"eq", "args": ["{node.driver}", "{item}"], "loop": ["ilo", "ipmi"], "multiple": "first"`:    true,
		`"contains", "args": ["{item[a]}", "{item[b]}"], "loop": {"a": "{node.driver}", "b": "^ip"}`: true,
	} {
		r := rule(t, `{"op": `+condition+`}`, `{"op": "log", "args": ["held"]}`)
		require.NoError(t, inspection.ValidateRule(r), condition)
		assert.Equal(t, want, len(process(t, withRules(t, r)).Logs) == 1, condition)
	}
}

func TestActions(t *testing.T) {
	t.Parallel()
	r := rule(t, ``, `
		{"op": "set-attribute", "args": ["/driver", "redfish"]},
		{"op": "set-attribute", "args": ["boot_interface", "redfish-virtual-media"]},
		{"op": "set-attribute", "args": ["name", "{inventory[hostname]}"]},
		{"op": "set-attribute", "args": {"path": "extra.a.b", "value": {"n": "{inventory[cpu][count]}", "s": ["{{{node.driver!r}}}", 1, "{node.no}"]}}},
		{"op": "extend-attribute", "args": ["/extra/list", "{item}", true], "loop": ["x", "y", "x"]},
		{"op": "del-attribute", "args": ["/driver_info/{item}"], "loop": ["ipmi_password", "never/there"]},
		{"op": "set-capability", "args": ["{item}", "on"], "loop": ["a", "b", "c", "a"]},
		{"op": "unset-capability", "args": ["b"]},
		{"op": "add-trait", "args": ["CUSTOM_{item}"], "loop": ["A", "B", "A"]},
		{"op": "remove-trait", "args": ["CUSTOM_B"]},
		{"op": "set-plugin-data", "args": ["mine.gone", 1]},
		{"op": "extend-plugin-data", "args": ["mine.list", "{item}"], "loop": [1, 1]},
		{"op": "unset-plugin-data", "args": ["mine.gone"]},
		{"op": "set-port-attribute", "args": ["{plugin_data[macs][1]}", "physical_network", "storage"]},
		{"op": "extend-port-attribute", "args": ["`+mac2+`", "/extra/tags", "t"]},
		{"op": "del-port-attribute", "args": ["`+mac2+`", "/extra/client-id"]},
		{"op": "log", "args": ["{node.name} done", "WARNING"]}`)
	require.NoError(t, inspection.ValidateRule(r))
	in := withRules(t, r)
	outcome := process(t, in)
	assert.Equal(t, "redfish", in.Node.Driver)
	assert.Equal(t, "redfish-virtual-media", in.Node.Interfaces["boot"])
	assert.Equal(t, []string{"CUSTOM_A"}, in.Node.Traits)
	assert.Equal(t, "c:on,a:on", in.Node.Properties["capabilities"])
	assertJSON(t, `{"a": {"b": {"n": "16", "s": ["{'redfish'}", 1, "{node.no}"]}}, "list": ["x", "y"]}`, in.Node.Extra)
	assertJSON(t, `{"ipmi_address": "192.0.2.9"}`, in.Node.DriverInfo)
	assertJSON(t, `{"list": ["1", "1"]}`, outcome.Report.PluginData["mine"])
	assertJSON(t, `["storage", {"tags": ["t"]}]`, []any{outcome.NewPorts[1].PhysicalNetwork, outcome.NewPorts[1].Extra})
	assert.Equal(t, []inspection.Log{{Level: "warning", Text: "host-1 done"}}, outcome.Logs)
	assert.Contains(t, outcome.Warnings, "inspection rule r1 refers to a missing value, which was left as written")
}

func TestTheHighestPriorityRunsFirst(t *testing.T) {
	t.Parallel()
	var rules []*model.InspectionRule
	for _, priority := range []int64{1, 3, 0, 2} {
		r := rule(t, ``, fmt.Sprintf(`{"op": "extend-plugin-data", "args": ["order", %d]}`, priority))
		r.Priority = priority
		rules = append(rules, r)
	}
	assertJSON(t, `[3, 2, 1, 0]`, process(t, withRules(t, rules...)).Report.PluginData["order"])
}

func TestFailingRuleLeavesTheNodeAlone(t *testing.T) {
	t.Parallel()
	for action, want := range map[string]string{
		`"fail", "args": ["only {inventory[cpu][count]} CPUs"]`:                       "inspection rule r1: fail: only 16 CPUs",
		`"set-attribute", "args": ["{item}", "active"], "loop": ["provision_state"]`:  `cannot change the field "provision_state"`,
		`"set-attribute", "args": ["name", "a b"]`:                                    "name must be letters",
		`"set-attribute", "args": ["properties", 1]`:                                  "properties must be an object",
		`"del-attribute", "args": ["driver"]`:                                         "driver must be a word",
		`"extend-attribute", "args": ["/extra/a", 1]`:                                 `"a" is not a list`,
		`"set-capability", "args": ["a", "b,boot_mode:bios"]`:                         "without commas",
		`"add-trait", "args": ["fast"]`:                                               "CUSTOM_",
		`"set-port-attribute", "args": ["52:54:00:00:00:99", "pxe_enabled", "false"]`: "one of the node's ports",
	} {
		in := withRules(t, rule(t, ``, `{"op": "set-attribute", "args": ["/extra/a", 1]}, {"op": `+action+`}`))
		_, err := inspection.Process(in)
		assert.ErrorContains(t, err, want)
		assert.Equal(t, input(t).Node, in.Node)
	}
}

func TestPortInAGroupKeepsItsNetwork(t *testing.T) {
	t.Parallel()
	in := withRules(t, rule(t, ``, `{"op": "set-port-attribute", "args": ["p1", "physical_network", "storage"]}`))
	in.Ports = []*model.Port{{Record: model.Record{UUID: "p1"}, Address: mac1, PortgroupUUID: new("g1")}}
	_, err := inspection.Process(in)
	assert.ErrorContains(t, err, `cannot change the field "physical_network"`)
}

func TestOnlySensitiveRulesSeeSecrets(t *testing.T) {
	t.Parallel()
	const secrets = `{node.driver_info[ipmi_password]} {plugin_data[bmc_password]}`
	for sensitive, want := range map[bool]string{false: "****** ******", true: "node-secret reported-secret"} {
		r := rule(t, ``, `{"op": "log", "args": ["`+secrets+` {node} {plugin_data} {node.driver_info}"]},
			{"op": "set-attribute", "args": ["/extra/host", "{item}"], "loop": ["{inventory[hostname]}"]},
			{"op": "set-attribute", "args": ["/extra/copy", "`+secrets+`"]}`)
		r.Sensitive = sensitive
		in := withRules(t, r)
		in.Report.Inventory["hostname"] = "{node.driver}"
		assert.NotContains(t, process(t, in).Logs[0].Text, "-secret")
		assert.Equal(t, model.Object{"copy": want, "host": "{node.driver}"}, in.Node.Extra)
	}

	r := rule(t, ``, `{"op": "set-attribute", "args": ["{plugin_data[bmc_password]}", 1]}`)
	r.Sensitive = true
	_, err := inspection.Process(withRules(t, r))
	assert.EqualError(t, err, "inspection rule r1 could not run; the cause is hidden because the rule is sensitive")
}

func TestValidateRule(t *testing.T) {
	t.Parallel()
	const log = `{"op": "log", "args": ["x"]}`
	tests := map[string]*model.InspectionRule{
		"one or more actions": rule(t, ``, ``),
		"no operator":         rule(t, `{"op": "!!eq", "args": [1]}`, log),
		"RE2":                 rule(t, `{"op": "matches", "args": ["a", "(?!b)"]}`, log),
		"subnet must":         rule(t, `{"op": "in-net", "args": ["a", "b"]}`, log),
		"multiple must":       rule(t, `{"op": "eq", "args": [1], "multiple": "most"}`, log),
		"no action":           rule(t, ``, `{"op": "reboot", "args": []}`),
		"value is missing":    rule(t, ``, `{"op": "set-attribute", "args": ["extra.a"]}`),
		"no argument":         rule(t, ``, `{"op": "fail", "args": {"msg": "a", "code": 1}}`),
		"level must":          rule(t, ``, `{"op": "log", "args": ["a", "loud"]}`),
		`field "address"`:     rule(t, ``, `{"op": "set-port-attribute", "args": ["p", "address", "a"]}`),
	}
	for _, name := range []string{"uuid", "provision_state", "maintenance", "power_state", "protected",
		"driver_internal_info", "instance_uuid"} {
		tests[`field "`+name] = rule(t, ``, `{"op": "set-attribute", "args": ["/`+name+`", "x"]}`)
	}
	for want, r := range tests {
		err := inspection.ValidateRule(r)
		assert.ErrorContains(t, err, want)
		assert.True(t, model.Refused(err, model.Invalid), want)
	}
}

func FuzzReferences(f *testing.F) {
	for _, seed := range []string{"{node.driver_info}", "{node[driver_info][ipmi_password]!r}", "{{{plugin_data}",
		"{inventory[disks][9]}}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		r := rule(t, ``, `{"op": "set-attribute", "args": {"path": "extra.a"}}`)
		r.Actions[0]["args"].(model.Object)["value"] = text
		in := withRules(t, r)
		in.Node.DriverInfo["ipmi_password"] = text + "-secret"
		process(t, in)
		assert.NotContains(t, in.Node.Extra["a"], text+"-secret")
	})
}
