package explain

import (
	"regexp"

	"unironic/db/model"
)

// baremetal-operator names a node after its host's namespace and name.
var metal3Name = regexp.MustCompile(`^([a-z0-9][a-z0-9-]*)~([a-z0-9][a-z0-9.-]*)$`)

// IsMetal3s reports whether baremetal-operator manages a node, as far as the node shows that.
func IsMetal3s(node *model.Node) bool { return metal3Name.MatchString(node.Label()) }

// underMetal3 gives the ways out for a node that baremetal-operator manages. They come first, since the operator would
// undo the others.
func (g guide) underMetal3() []Way {
	match := metal3Name.FindStringSubmatch(g.Status.Name)
	if match == nil {
		return g.underEarlyMetal3()
	}
	kubectl := func(action, rest string) string {
		return "kubectl -n " + match[1] + " " + action + " baremetalhost " + match[2] + rest
	}
	edit := func(text string) []Way { return []Way{typed(text, kubectl("edit", ""))} }
	switch {
	case g.problem == credentials:
		return []Way{{
			Text:     "Under metal3, correct the Secret that this names; the operator passes it on:",
			Commands: []string{kubectl("get", " -o jsonpath='{.spec.bmc.credentialsName}'")},
		}}
	case g.unreachable() && !g.Node.Protected:
		return []Way{{
			Text: "Under metal3, to be rid of the host, detach it and then delete it (one that is still registering needs " +
				"only the delete):",
			Commands: []string{
				kubectl("annotate", " baremetalhost.metal3.io/detached="),
				kubectl("wait", " --for=jsonpath='{.status.operationalStatus}'=detached --timeout=5m") + " && " +
					kubectl("delete", ""),
			},
		}, {Text: "If the host's deletion has already begun, detaching does nothing: delete the node, as below."}}
	case g.Node.Fault == model.StaleRecord:
		return []Way{{Text: "Under metal3, the operator waits until a person unsets the maintenance. If the host is " +
			"provisioned, delete the node instead: the operator registers and adopts it again."}}
	case g.problem == restored || g.problem == failover:
		return []Way{
			{Text: "Under metal3, keep the operator stopped until this is settled: it would deprovision the host."},
		}
	case g.problem == noRootDevice:
		return edit("Under metal3, correct spec.rootDeviceHints instead; the operator tries again:")
	case g.problem == checksum:
		return edit("Under metal3, correct spec.image.checksum instead; the operator tries again:")
	case g.problem == powerSurprise:
		return edit("Under metal3, spec.online decides the power, and the operator restores it:")
	case failed(&g.Status):
		return []Way{
			{Text: "Under metal3, mend the cause and wait: the operator tries again by itself, ever more rarely."},
		}
	default:
		return nil
	}
}

// underEarlyMetal3 is for the operators that name a node after its host alone, and cannot detach a host. Only the
// inspect interface that they ask for hints at them.
func (g guide) underEarlyMetal3() []Way {
	if g.Node.Interface("inspect") != "inspector" || !g.unreachable() || g.Node.Protected {
		return nil
	}
	return []Way{{Text: "Under a metal3 operator that cannot detach a host, as in OpenShift 4.6, to be rid of the " +
		"host, delete it. If it stays in deprovisioning, delete the node too, as below."}}
}
