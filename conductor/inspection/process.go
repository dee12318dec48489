package inspection

import (
	"fmt"
	"reflect"
	"slices"

	"unironic/db/model"
)

// Input is one finished inspection.
type Input struct {
	Node   *model.Node
	Ports  []*model.Port
	Report Report
	Rules  []*model.InspectionRule
	// AddPorts says which interfaces get a port: "all" (the default), "active" or "pxe".
	AddPorts string
	// OutOfBand is set when the report was read from the BMC.
	OutOfBand bool
}

// Outcome is what to store, beside the node.
type Outcome struct {
	Report Report
	// NewPorts have no ID or UUID yet. Another node may already own one's address.
	NewPorts []*model.Port
	// ChangedPorts are copies: the ports of the Input stay as they were.
	ChangedPorts []*model.Port
	Warnings     []string
	// Logs are the messages of the rules' log actions.
	Logs []Log
}

// Log is a message at the level debug, info, warning, error or critical.
type Log struct{ Level, Text string }

// inspection is the work in progress, on copies. Early rules have no node.
type inspection struct {
	Outcome
	node  *model.Node
	ports []*model.Port
}

// Process runs the hooks and the rules of the phases preprocess and main, and changes in.Node. An
// error means that the inspection has failed: the node is then unchanged, and the Outcome holds only
// warnings and logs.
//
// Rules may change the node's name, driver and interfaces. The caller checks that the name is free
// and that the driver and interfaces go together.
func Process(in Input) (Outcome, error) {
	if !slices.Contains([]string{"", "all", "active", "pxe"}, in.AddPorts) {
		return Outcome{}, fmt.Errorf("ports can be added for all, active or pxe interfaces, not %q", in.AddPorts)
	}
	if failure := in.Report.Failure(); failure != "" {
		return Outcome{}, fmt.Errorf("the ramdisk reported an error: %s", failure)
	}
	i := &inspection{node: in.Node.Clone()}
	i.Report = Report{object(storable(in.Report.Inventory)), object(storable(in.Report.PluginData))}
	for _, port := range in.Ports {
		i.ports = append(i.ports, clonePort(port))
	}

	nics := i.Report.nics()
	valid := i.validateInterfaces(nics, in.AddPorts)
	if err := i.runRules(in.Rules, phasePreprocess); err != nil {
		return i.messages(), err
	}
	i.addPorts(valid)
	i.updatePorts(nics)
	i.setArchitecture()
	if in.OutOfBand {
		i.setSizesAndBootMode()
	}
	i.parseLLDP(nics)
	i.setLocalLinks(nics)
	if err := i.runRules(in.Rules, phaseMain); err != nil {
		return i.messages(), err
	}

	for index, before := range in.Ports {
		if !reflect.DeepEqual(clonePort(before), i.ports[index]) {
			i.ChangedPorts = append(i.ChangedPorts, i.ports[index])
		}
	}
	i.NewPorts = i.ports[len(in.Ports):]
	*in.Node = *i.node
	return i.Outcome, nil
}

// Early runs the rules of the phase early, before the report is matched to a node. Go on with the
// Outcome's report. An error means that the report is refused.
func Early(rules []*model.InspectionRule, report Report) (Outcome, error) {
	i := &inspection{Outcome: Outcome{Report: report.clone()}}
	if err := i.runRules(rules, phaseEarly); err != nil {
		return i.messages(), err
	}
	return i.Outcome, nil
}

func (i *inspection) messages() Outcome { return Outcome{Warnings: i.Warnings, Logs: i.Logs} }

// warn keeps the first warnings only, since a report could cause any number.
func (i *inspection) warn(format string, args ...any) {
	const maxWarnings = 20
	if text := fmt.Sprintf(format, args...); len(i.Warnings) < maxWarnings && !slices.Contains(i.Warnings, text) {
		i.Warnings = append(i.Warnings, text)
	}
}
