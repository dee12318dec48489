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
	// Calls are the requests of their api-call actions, in order. Nothing here sends them.
	Calls []model.APICall
}

// Log is a message at the level debug, info, warning, error or critical.
type Log struct{ Level, Text string }

// inspection is the work in progress, on copies.
type inspection struct {
	Outcome
	node  *model.Node
	ports []*model.Port
	// rule is the one that is running.
	rule *model.InspectionRule
}

// Process runs the hooks and then the rules, and changes in.Node. An
// error means that the inspection has failed: the node is then unchanged, and the Outcome holds only
// warnings, logs and calls.
//
// Rules may change the node's name, driver and interfaces. The caller checks that the name is free
// and that the driver and interfaces go together.
func Process(in Input) (Outcome, error) {
	if failure := in.Report.Failure(); failure != "" {
		return Outcome{}, fmt.Errorf("the ramdisk reported an error: %s", failure)
	}
	i := &inspection{node: in.Node.Clone()}
	i.Report = Report{object(storable(in.Report.Inventory)), object(storable(in.Report.PluginData))}
	for _, port := range in.Ports {
		i.ports = append(i.ports, clonePort(port))
	}

	nics := i.Report.nics()
	i.addPorts(i.validateInterfaces(nics))
	i.updatePorts(nics)
	i.setArchitecture()
	if in.OutOfBand {
		i.setSizesAndBootMode()
	}
	i.parseLLDP(nics)
	i.setLocalLinks(nics)
	if err := i.runRules(in.Rules); err != nil {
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

func (i *inspection) messages() Outcome {
	return Outcome{Warnings: i.Warnings, Logs: i.Logs, Calls: i.Calls}
}

// warn keeps the first warnings only, since a report could cause any number.
func (i *inspection) warn(format string, args ...any) {
	const maxWarnings = 20
	if text := fmt.Sprintf(format, args...); len(i.Warnings) < maxWarnings && !slices.Contains(i.Warnings, text) {
		i.Warnings = append(i.Warnings, text)
	}
}
