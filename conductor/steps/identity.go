package steps

import (
	"context"
	"net"
	"net/url"
	"slices"
	"strings"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
)

// verify proves that the BMC answers and takes the credentials. It writes nothing to it.
func (r *Run) verify(ctx context.Context) (Result, error) {
	// Before the BMC is asked, since a misspelt key may be why that fails.
	if r.Plan.Progress.FailingSince.IsZero() {
		r.tellIgnoredSettings("")
	}
	if _, err := r.ReadPower(ctx); err != nil {
		return done, err
	}
	identities, err := r.identify(ctx)
	if err == nil {
		r.edit(func(node *model.Node) { node.MachineIdentities = identities })
	}
	return done, err
}

func (r *Run) checkMachine(ctx context.Context) (Result, error) {
	r.warnOfIgnoredSettings()
	// A node with a plan is not polled, so nothing else would lift the fault that holds the plan back.
	if r.Node.Fault == model.PowerFailure {
		if _, err := r.ReadPower(ctx); err != nil {
			return done, err
		}
	}
	identities, err := r.identify(ctx)
	if err != nil {
		return done, err
	}
	return done, r.Store.ClaimMachine(ctx, identities)
}

// recheckMachine is for right before the machine is touched: a queue or a download may have taken
// hours, and another node may have adopted it meanwhile.
func (r *Run) recheckMachine(ctx context.Context) error {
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

// identify learns what the machine is, and returns its identities.
func (r *Run) identify(ctx context.Context) ([]string, error) {
	machine, offered, err := through[drivers.Management](r, "power")
	if !offered {
		return plan.ConfiguredIdentities(r.Node), err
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
	identities := append(plan.ConfiguredIdentities(r.Node), identity.Machine)
	identities = append(identities, resolvedIdentities(ctx, identity)...)
	slices.Sort(identities)
	return slices.Compact(identities), nil
}

// resolvedIdentities lets a BMC's host name and its IP address match. The machine's UUID is part of
// the identity, because one proxy may front many BMCs; it is not enough alone, because cheap boards
// share theirs.
func resolvedIdentities(ctx context.Context, identity drivers.Identity) []string {
	machine := identity.Machine
	if !strings.Contains(machine, "://") {
		machine = "//" + machine
	}
	address, err := url.Parse(machine)
	if err != nil {
		return nil
	}
	ips, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", address.Hostname()) // The other identities hold without it.
	var identities []string
	for _, ip := range ips {
		host := net.JoinHostPort(ip.Unmap().String(), address.Port())
		identities = append(identities, host+address.Path+"#"+strings.ToLower(identity.UUID))
	}
	return identities
}

// IdentifyImported learns, once, the identities that verification would have found. They keep a duplicate node
// from wiping the machine. It writes nothing to the BMC.
func (r *Run) IdentifyImported(ctx context.Context) {
	node := r.Node
	identified := len(node.MachineIdentities) != 1 || node.Learned.Vendor+node.Learned.Serial != ""
	if node.StateCause.Code != plan.ImportedCode || identified {
		return
	}
	earlier := len(r.Effects.Edits)
	// A failure is no power failure, and the next poll tries again.
	if identities, err := r.identify(ctx); err == nil {
		r.edit(func(node *model.Node) { node.MachineIdentities = identities })
	}
	// A poll does not make the node busy, so a client may point it at another machine meanwhile.
	asked, learned := plan.ConfiguredIdentities(node), r.Effects.Edits[earlier:]
	r.Effects.Edits = slices.Clip(r.Effects.Edits[:earlier])
	for _, edit := range learned {
		r.edit(func(node *model.Node) {
			if slices.Equal(asked, plan.ConfiguredIdentities(node)) {
				edit(node)
			}
		})
	}
}
