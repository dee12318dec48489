package steps

import (
	"context"
	"net"
	"net/url"
	"slices"
	"strings"

	"unironic/db/model"
	"unironic/drivers"
)

// ConfiguredIdentities names a node's machine as far as driver_info tells.
func ConfiguredIdentities(node *model.Node) []string {
	if system, err := configuredIdentity(node, "power"); err == nil && system != "" {
		return []string{system}
	}
	return nil
}

// Guard makes a plan begin by checking that no other node has the machine in use.
func Guard(plan *model.Plan, node *model.Node) *model.Plan {
	if implementation(node, "power") != fakeInterface {
		plan.Steps = append(named(stepCheckSystem), plan.Steps...)
	}
	return plan
}

// Guarded reports whether Guard added its check to the plan.
func Guarded(plan *model.Plan) bool {
	return len(plan.Steps) > 0 && plan.Steps[0].Name == stepCheckSystem
}

// verify proves that the BMC answers and takes the credentials. It writes nothing to it.
func (r *Run) verify(ctx context.Context) (Result, error) {
	// Before the BMC is asked, since a misspelt key may be why that fails.
	if r.Plan.Progress.FailingSince.IsZero() {
		r.tellIgnoredSettings("")
	}
	if _, err := r.ReadPower(ctx); err != nil {
		return done, err
	}
	systems, err := r.identify(ctx)
	if err == nil {
		r.edit(func(node *model.Node) { node.MachineIdentities = systems })
	}
	return done, err
}

func (r *Run) checkSystem(ctx context.Context) (Result, error) {
	r.warnOfIgnoredSettings()
	// A node with a plan is not polled, so nothing else would lift the fault that holds the plan back.
	if r.Node.Fault == model.PowerFailure {
		if _, err := r.ReadPower(ctx); err != nil {
			return done, err
		}
	}
	systems, err := r.identify(ctx)
	if err != nil {
		return done, err
	}
	return done, r.Store.ClaimMachine(ctx, systems)
}

// recheckSystem is for right before the machine is touched: a queue or a download may have taken
// hours, and another node may have adopted it meanwhile.
func (r *Run) recheckSystem(ctx context.Context) error {
	if len(r.Node.MachineIdentities) == 0 {
		return nil
	}
	return r.Store.ClaimMachine(ctx, r.Node.MachineIdentities)
}

// checkAdoption needs no answer from the BMC, and leaves power, boot order and media alone.
func (r *Run) checkAdoption(context.Context) (Result, error) {
	r.warnOfIgnoredSettings()
	return done, r.Validate("power", r.Node, nil)
}

// identify learns what the machine is, and returns its names.
func (r *Run) identify(ctx context.Context) ([]string, error) {
	machine, offered, err := through[drivers.Management](r, "power")
	if !offered {
		return ConfiguredIdentities(r.Node), err
	}
	identity, err := machine.Identify(ctx)
	if err != nil {
		return nil, err
	}
	r.edit(func(node *model.Node) {
		node.Learned.Vendor, node.Learned.Serial = identity.Vendor, identity.Serial
		bootModeSetting.noteShown(node, string(identity.BootMode))
		if node.SecureBoot = nil; identity.SecureBoot != nil {
			secureBootSetting.noteShown(node, onOrOff(*identity.SecureBoot))
		}
		if _, set := node.Properties["vendor"]; !set && identity.Vendor != "" {
			node.Properties["vendor"] = identity.Vendor
		}
	})
	systems := slices.Concat(ConfiguredIdentities(r.Node), []string{identity.Machine}, resolvedSystems(ctx, identity))
	slices.Sort(systems)
	return slices.Compact(systems), nil
}

// resolvedSystems lets a BMC's host name and its IP address match. The machine's UUID is part of
// the name, because one proxy may front many BMCs; it is not enough alone, because cheap boards
// share theirs.
func resolvedSystems(ctx context.Context, identity drivers.Identity) []string {
	system := identity.Machine
	if !strings.Contains(system, "://") {
		system = "//" + system
	}
	address, err := url.Parse(system)
	if err != nil {
		return nil
	}
	ips, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", address.Hostname()) // the other names still hold
	var systems []string
	for _, ip := range ips {
		systems = append(systems, net.JoinHostPort(ip.Unmap().String(), address.Port())+address.Path+"#"+strings.ToLower(identity.UUID))
	}
	return systems
}
