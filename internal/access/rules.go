package access

import (
	"fmt"
	"strings"
)

// Subject is what a rule is judged on.
type Subject int

const (
	// Anywhere rules need no item: a sufficient role in any project will do.
	Anywhere Subject = iota
	// OnNode rules go by a node's holders, and also cover its ports, port groups and volumes.
	OnNode
	// OnItem rules go by the owner of an allocation or a runbook.
	OnItem
)

// Rule is one row of the policy.
type Rule struct {
	Subject               Subject
	System, Owner, Lessee Roles
	// Action ends the sentence "The user may not".
	Action string
}

// Open is the rule of the routes that need no login.
var Open = &Rule{}

// Policy has every rule but Open, in the order of docs/access.md.
var Policy []*Rule

func rule(subject Subject, system, owner, lessee Roles, action string) *Rule {
	Policy = append(Policy, &Rule{subject, system, owner, lessee, action})
	return Policy[len(Policy)-1]
}

// The policy. The three sets are the roles that suffice for the system, in the owner and in the lessee.
var (
	Browse = rule(Anywhere, readers|Service, readers|Service, readers,
		"list items, or use the dashboard")
	ReadNode = rule(OnNode, readers|Service, readers|Service, readers,
		"read a node, its ports, port groups, volumes, traits, VIFs, BIOS and firmware")
	ReadInternals = rule(OnNode, readers|Service, readers|Service, 0,
		"read a node's history, inventory, driver_info and last_error")
	Operate = rule(OnNode, members|Service, members, members,
		"change a node's power, boot mode, secure boot, virtual media, extra or any field without a rule of its own")
	Provision = rule(OnNode, members|Service, members|Service, managers,
		"provision or validate a node, set its maintenance or instance_info, attach VIFs or update volumes")
	Configure = rule(OnNode, members|Service, members|Service, 0,
		"set a node's console, RAID, indicators, driver_info, properties, name, instance_uuid, lessee, network_data or retired")
	UseConsole = rule(OnNode, members|Service, members|Service, 0,
		"open a node's console, or read its recordings and agent logs")
	Manage = rule(OnNode, members|Service, managers|Service, 0,
		"use a node's boot device or NMI, set its traits, driver or interfaces, or update its ports")
	AddPorts = rule(OnNode, admins|Service, managers|Service, 0,
		"create or delete ports and port groups")
	AddVolumes = rule(OnNode, members|Service, managers|Service, managers,
		"create or delete volumes")
	ReadTargetProperties = rule(Anywhere, readers|Service, admins, admins,
		"read the properties of volume targets")
	Assign = rule(OnNode, members, 0, 0,
		"set a node's owner, conductor_group or parent_node")
	Administer = rule(OnNode, admins, 0, 0,
		"set a node's shard, chassis_uuid or disable_power_off, turn its cleaning off, change its owner while it is active, or use vendor passthru")
	Reach = rule(OnNode, members|Service, 0, 0,
		"say how a BMC is reached, name a file:// URL, run a vendor step or use another project's MAC address")
	CreateNode = rule(Anywhere, admins|Service, admins|Service, 0,
		"create nodes")
	DeleteNode = rule(OnNode, admins, admins, 0,
		"delete a node")

	ReadAllocation = rule(OnItem, readers|Service, readers, 0,
		"read an allocation")
	CreateAllocation = rule(Anywhere, members, members, 0,
		"create allocations")
	WriteAllocation = rule(OnItem, members, members, 0,
		"update or delete an allocation")

	ReadRunbook = rule(OnItem, readers|Service, readers|Service, 0,
		"read a runbook that is not public")
	CreateRunbook = rule(Anywhere, members|Service, managers|Service, 0,
		"create runbooks")
	WriteRunbook = rule(OnItem, members|Service, managers|Service, 0,
		"update, delete or run a runbook")
	PublishRunbook = rule(OnItem, members, 0, 0,
		"set a runbook's owner, or make it public")

	ReadRollout = rule(OnItem, readers|Service, readers|Service, 0,
		"read a rollout")
	ControlRollout = rule(OnItem, members|Service, managers|Service, 0,
		"start, pause, resume or cancel a rollout")

	ReadSystem = rule(Anywhere, readers|Service, 0, 0,
		"read drivers, conductors, shards, chassis, deploy templates, inspection rules, metrics or sensors")
	UpdateChassis = rule(Anywhere, members, 0, 0,
		"update chassis")
	WriteSystem = rule(Anywhere, admins, 0, 0,
		"create or delete chassis, write deploy templates or inspection rules, post events, call a driver or import")
)

// Needs says in words which roles suffice.
func (r *Rule) Needs() string {
	owner := "in the project that owns it"
	if r.Subject == Anywhere {
		owner = "in a project"
	}
	var ways []string
	add := func(roles Roles, where string) {
		if roles != 0 {
			ways = append(ways, fmt.Sprintf("%s %s", strings.Join(roles.Lowest().Names(), " or "), where))
		}
	}
	add(r.System, "for the whole system")
	add(r.Owner, owner)
	if r.Subject == OnNode {
		add(r.Lessee, "in the project that leases it")
	}
	return "the role " + strings.Join(ways, ", or ")
}
