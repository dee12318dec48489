package steps

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
	"unironic/internal/openfiles"
)

// verify proves that the BMC answers and takes the credentials. It writes nothing to it.
func (r *Run) verify(ctx context.Context) (Result, error) {
	// Before the BMC is asked, since a misspelt key may be why that fails.
	if r.Plan.Progress.FailingSince.IsZero() {
		r.tellIgnoredSettings("")
	}
	if plan.UsesAgentPower(r.Node) {
		return done, r.checkAgentPower(ctx)
	}
	if _, err := r.ReadPower(ctx); err != nil {
		return done, err
	}
	if !r.hasRealPower() {
		return done, nil
	}
	if err := r.identifyAndClaim(ctx); err != nil && !isAnothersMachine(err) {
		return done, err
	}
	return done, r.noteLogBaseline(ctx)
}

func (r *Run) checkMachine(ctx context.Context) (Result, error) {
	r.warnOfIgnoredSettings()
	// A node with a plan is not polled, so nothing else would lift the fault that holds the plan back.
	inDoubt := r.Node.Learned.OffBeforeRollback != 0
	if r.Node.Fault == model.PowerFailure || inDoubt {
		if _, err := r.ReadPower(ctx); err != nil {
			return done, err
		}
	}
	if inDoubt { // The conductor compares the record with the machine before the next attempt.
		return wait("the BMC to show that the machine is still off", r.PowerTimeout, writeRecheck,
			"The database has gone back in time, so the machine may be in use."), nil
	}
	if plan.UsesAgentPower(r.Node) {
		if err := r.checkAgentPower(ctx); err != nil || !r.hasBMC() {
			return done, err
		}
	}
	return done, r.identifyAndClaim(ctx)
}

// checkAdoption needs no answer from the BMC, and leaves power, boot order and media alone.
func (r *Run) checkAdoption(context.Context) (Result, error) {
	r.warnOfIgnoredSettings()
	err := r.Validate("power", r.Node, nil)
	r.Effects.AdoptBoot = err == nil
	return done, err
}

func (r *Run) hasRealPower() bool { return plan.ProtocolOf(r.Node, "power") != nil }

func (r *Run) hasBMC() bool { return r.hasRealPower() || len(plan.ConfiguredIdentities(r.Node)) > 0 }

// identifyAndClaim stores which machine the BMC has, and fails if another node has that in use.
func (r *Run) identifyAndClaim(ctx context.Context) error {
	seen, err := r.identify(ctx)
	if err != nil {
		return err
	}
	err = r.Store.ClaimMachine(ctx, &seen)
	r.identified = err == nil
	return err
}

// identify asks the BMC what the machine is.
func (r *Run) identify(ctx context.Context) (model.Sighting, error) {
	configured := plan.ConfiguredIdentities(r.Node)
	seen := model.Sighting{Identities: slices.Clone(configured), Answered: true}
	machine, offered, err := ifOffered[drivers.Management](r)
	if !offered {
		return seen, err
	}
	identity, err := machine.Identify(ctx)
	if err != nil {
		return seen, err
	}
	r.edit(func(node *model.Node) {
		// Polls and BMC requests do not make the node busy, so a client may point it at another machine meanwhile.
		if slices.Equal(configured, plan.ConfiguredIdentities(node)) {
			noteIdentity(node, identity)
		}
	})
	id := strings.ToLower(identity.UUID)
	suffix := "#"
	if !strings.Contains(identity.Machine, "://") { // Redfish, where one proxy may front many BMCs
		suffix += id
	}
	seen.Identities = slices.Concat(configured, []string{identity.Machine}, r.resolve(ctx, identity.Machine, suffix))
	if id != "" {
		seen.Identities = append(seen.Identities, model.UUIDIdentity+id)
	}
	slices.Sort(seen.Identities)
	seen.Identities, seen.Serial = slices.Compact(seen.Identities), identity.Serial
	return seen, nil
}

func noteIdentity(node *model.Node, identity drivers.Identity) {
	node.Learned.Vendor, node.Learned.Manufacturer, node.Learned.Model = identity.Vendor, identity.Manufacturer, identity.Model
	node.Learned.MemoryMB, node.Learned.Threads = identity.MemoryMB, identity.Threads
	bootModeSetting.noteShown(node, string(identity.BootMode))
	if node.SecureBoot = nil; identity.SecureBoot != nil {
		secureBootSetting.noteShown(node, onOrOff(*identity.SecureBoot))
	}
	if _, set := node.Properties["vendor"]; !set && identity.Vendor != "" {
		node.Properties["vendor"] = identity.Vendor
	}
}

// resolve returns the identities that let a BMC's host name and its IP address match.
func (r *Run) resolve(ctx context.Context, machine, suffix string) []string {
	if !strings.Contains(machine, "://") {
		machine = "//" + machine
	}
	address, err := url.Parse(machine)
	if err != nil {
		return nil
	}
	var ips []netip.Addr
	// The other identities hold without it.
	_ = r.Sockets.Do(ctx, address.Hostname(), func(ctx context.Context, _ *openfiles.Turn) (err error) {
		ips, err = net.DefaultResolver.LookupNetIP(ctx, "ip", address.Hostname())
		return err
	})
	var identities []string
	for _, ip := range ips {
		identities = append(identities, net.JoinHostPort(ip.Unmap().String(), address.Port())+address.Path+suffix)
	}
	return identities
}

// IdentifyOnce is for a poll. It learns the machine of a node that was imported, stored by an older release or pointed
// at a new address, which keeps a duplicate node from touching it. It writes nothing to the BMC.
func (r *Run) IdentifyOnce(ctx context.Context) {
	if r.Node.Learned.Identified || !r.hasBMC() {
		return
	}
	// Any other failure is no power failure, and the next poll tries again.
	if err := r.identifyAndClaim(ctx); isAnothersMachine(err) && r.Node.Power == model.PowerUnknown {
		r.warn(string(model.ProblemSameMachine), fmt.Sprintf("This node will not touch its machine: %v.", err))
	}
}

// ResolveOnce stands in for IdentifyOnce where the BMC does not answer, or may not be asked.
func (r *Run) ResolveOnce(ctx context.Context) {
	isResolved := func(identity string) bool { return strings.Contains(identity, "#") }
	if r.Node.Learned.Identified || slices.ContainsFunc(r.Node.MachineIdentities, isResolved) {
		return
	}
	seen := model.Sighting{Identities: plan.ConfiguredIdentities(r.Node)}
	for _, address := range slices.Clone(seen.Identities) {
		seen.Identities = append(seen.Identities, r.resolve(ctx, address, model.Unreached)...)
	}
	if slices.ContainsFunc(seen.Identities, isResolved) {
		_ = r.Store.ClaimMachine(ctx, &seen) // The next poll tries again.
	}
}
