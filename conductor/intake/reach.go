package intake

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"unironic/conductor/plan"
	"unironic/db"
	"unironic/db/catalog"
	"unironic/db/model"
	"unironic/drivers/registry"
	"unironic/internal/access"
)

// This file holds what a project may not ask for, even of its own node: whatever would turn the service's place on the
// network, its files or its stored secrets against others. Ironic has none of these rules.

const pullSecretKey = "image_pull_secret"

// systemKeys are the keys of driver_info that reach into the service, beside those that say how a BMC is reached.
var systemKeys = []string{
	plan.AgentVerifyCAKey,                   // names a file of the conductor
	plan.ExternalURLKey,                     // has the BMC fetch from another address
	plan.CleaningRunbookKey,                 // may name another project's runbook
	"image_http_proxy", "image_https_proxy", // are sent the image's login
	model.IgnoreUUIDKey, plan.AwaitedKey,
}

func reachesIn(caller model.Caller) bool { return caller.Rights.MayEverywhere(access.Reach) }

func refuseReach(caller model.Caller, format string, args ...any) error {
	return model.Refuse(model.Forbidden, "User %s may not %s. That takes %s.", caller.User, fmt.Sprintf(format, args...),
		access.Reach.Needs())
}

// checkNodeReach judges only what differs from before, so a project can use all that a system role has set.
func checkNodeReach(caller model.Caller, before, node *model.Node) error {
	if reachesIn(caller) {
		return nil
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before.DriverInfo)), maps.Keys(node.DriverInfo))
	for _, key := range slices.Sorted(slices.Values(keys)) {
		if (registry.SaysHowBMCIsReached(key) || slices.Contains(systemKeys, key)) &&
			!reflect.DeepEqual(before.DriverInfo[key], node.DriverInfo[key]) {
			return refuseReach(caller, "change %s in driver_info, which could aim the service at another machine or file",
				model.Brief(key))
		}
	}
	if err := checkURLs(caller, "driver_info", before.DriverInfo, node.DriverInfo); err != nil {
		return err
	}
	if err := checkURLs(caller, "instance_info", before.InstanceInfo, node.InstanceInfo); err != nil {
		return err
	}
	return checkPullSecret(caller, before, node)
}

// checkURLs looks at every text in a value, since any key may come to be fetched.
func checkURLs(caller model.Caller, path string, before, after any) error {
	switch after := after.(type) {
	case model.Object:
		former, _ := before.(model.Object)
		for key, member := range after {
			if err := checkURLs(caller, path+"/"+key, former[key], member); err != nil {
				return err
			}
		}
	case []any:
		former, _ := before.([]any)
		for i, item := range after {
			var was any
			if i < len(former) {
				was = former[i]
			}
			if err := checkURLs(caller, path, was, item); err != nil {
				return err
			}
		}
	case string:
		if before != after && isFileURL(after) {
			return refuseReach(caller, "put a file:// URL in %s, which would read the service's own files", model.Brief(path))
		}
	}
	return nil
}

func isFileURL(text string) bool {
	const scheme = "file:/"
	text = strings.TrimSpace(text)
	return strings.EqualFold(text[:min(len(text), len(scheme))], scheme)
}

// checkPullSecret keeps a stored pull secret with the registry that it was stored for.
func checkPullSecret(caller model.Caller, before, node *model.Node) error {
	registryBefore, secretBefore := pullOf(before)
	host, secret := pullOf(node)
	stored := []string{model.Text(before.InstanceInfo, pullSecretKey), model.Text(before.DriverInfo, pullSecretKey)}
	if host == "" || secret == "" || !slices.Contains(stored, secret) || host == registryBefore && secret == secretBefore {
		return nil
	}
	return refuseReach(caller, "have the stored %s sent to %s; give a new one in instance_info, together with the image",
		pullSecretKey, model.Brief(host))
}

// pullOf returns the registry of a node's image, if it has one, and the secret that a deploy would send there.
func pullOf(node *model.Node) (host, secret string) {
	if source := model.Text(node.InstanceInfo, "image_source"); plan.IsOCI(source) {
		_, reference, _ := strings.Cut(source, "://")
		host, _, _ = strings.Cut(strings.ToLower(reference), "/")
	}
	if secret = model.Text(node.InstanceInfo, pullSecretKey); secret == "" {
		secret = model.Text(node.DriverInfo, pullSecretKey)
	}
	return host, secret
}

// checkStepReach is for steps that a project has written. A raw command can give a BMC a new user or address.
func checkStepReach(caller model.Caller, steps []model.RequestedStep) error {
	if reachesIn(caller) {
		return nil
	}
	for _, step := range steps {
		if step.Interface == "vendor" {
			return refuseReach(caller, "ask for the step %s, which sends the BMC anything that it is given",
				model.Brief(step.String()))
		}
		if err := checkURLs(caller, "the arguments of "+step.String(), nil, step.Args); err != nil {
			return err
		}
	}
	return nil
}

// checkChildSteps keeps the user of a parent off the children that are not theirs to provision.
func (in *Intake) checkChildSteps(
	ctx context.Context, tx *db.Tx, caller model.Caller, parent *model.Node, steps []model.RequestedStep,
) error {
	if caller.Rights.MayEverywhere(access.Provision) || !slices.ContainsFunc(steps, plan.RunsOnChildren) {
		return nil
	}
	children, err := catalog.Nodes.All(ctx, in.catalog.For(caller.Unlimited()).In(tx), catalog.NodeParent.Is(parent.UUID))
	isForeign := func(child *model.Node) bool { return !caller.Rights.May(access.Provision, child.Holders()) }
	for _, step := range steps {
		if plan.RunsOnChildren(step) && slices.ContainsFunc(plan.ChosenChildren(children, step), isForeign) {
			return model.Refuse(model.Forbidden, "User %s may not provision every child node that the step %s is for. "+
				"Name your own in limit_child_node_execution.", caller.User, model.Brief(step.String()))
		}
	}
	return err
}

// checkAddressClaim refuses a MAC address that is known to be another project's. Its machine would boot what this
// node's is to boot, and its agent would be taken for this node's.
func checkAddressClaim[T any](ctx context.Context, c *change[T], address string) error {
	if reachesIn(c.caller) {
		return nil
	}
	user, err := c.tx.ForeignUserOf(ctx, address, c.node.ID)
	if err != nil {
		return err
	}
	retained, err := c.tx.BootsRetainedAt(ctx, address)
	if user != "" || retained {
		return refuseReach(c.caller, "use the MAC address %s, which is another machine's", address)
	}
	return err
}
