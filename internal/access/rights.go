package access

import "slices"

// MaxProjectLength is how many characters an owner or a lessee holds.
const MaxProjectLength = 255

// Rights are a caller's roles.
type Rights struct {
	System Roles
	// Projects has each project once. A token has at most one.
	Projects []Grant
	// ReadOnly is for a user of --read-only-users, whose roles count only for reading what holds no secret.
	ReadOnly bool
}

// Grant is the roles in one project.
type Grant struct {
	// Project is what owner and lessee hold. Name is Keystone's name for it, if it has one.
	Project, Name string
	Roles         Roles
}

// Unlimited are the rights of the service itself, and of a user where no roles are granted.
var Unlimited = Rights{System: Admin}

// Holders are the projects that own and lease something. Either may be empty.
type Holders struct {
	Owner, Lessee string
}

// HoldersOf takes the stored fields.
func HoldersOf(owner, lessee *string) (holders Holders) {
	if owner != nil {
		holders.Owner = *owner
	}
	if lessee != nil {
		holders.Lessee = *lessee
	}
	return holders
}

// Projects lists those that are set.
func (h Holders) Projects() []string {
	return slices.DeleteFunc([]string{h.Owner, h.Lessee}, func(project string) bool { return project == "" })
}

// LosesAnyTo reports whether one of the projects is not among the next holders.
func (h Holders) LosesAnyTo(next Holders) bool {
	hasLeft := func(project string) bool { return project != "" && project != next.Owner && project != next.Lessee }
	return hasLeft(h.Owner) || hasLeft(h.Lessee)
}

// With returns the rights with further roles in a project.
func (r Rights) With(project string, roles Roles) Rights {
	r.Projects = slices.Clone(r.Projects)
	if i := slices.IndexFunc(r.Projects, func(g Grant) bool { return g.Project == project }); i >= 0 {
		r.Projects[i].Roles |= roles
	} else if project != "" && roles != 0 {
		r.Projects = append(r.Projects, Grant{Project: project, Roles: roles})
	}
	return r
}

// In returns the roles in a project.
func (r Rights) In(project string) Roles {
	for _, grant := range r.Projects {
		if grant.Project == project {
			return grant.Roles
		}
	}
	return 0
}

// Where lists the projects in which the caller has one of the roles.
func (r Rights) Where(roles Roles) []string {
	projects := []string{}
	for _, grant := range r.Projects {
		if grant.Roles&roles != 0 {
			projects = append(projects, grant.Project)
		}
	}
	return projects
}

// None reports whether the caller has no role at all.
func (r Rights) None() bool { return r.System == 0 && len(r.Projects) == 0 }

// MayEverywhere reports whether a system role meets the rule, so that holders do not matter.
func (r Rights) MayEverywhere(rule *Rule) bool { return r.System&rule.System != 0 && !r.barred(rule) }

// MaySomewhere reports whether any role meets the rule, given the right holders.
func (r Rights) MaySomewhere(rule *Rule) bool {
	suffices := func(g Grant) bool { return g.Roles&(rule.Owner|rule.Lessee) != 0 }
	return r.MayEverywhere(rule) || !r.barred(rule) && slices.ContainsFunc(r.Projects, suffices)
}

// May reports whether the caller meets the rule for something with these holders.
func (r Rights) May(rule *Rule, holders Holders) bool {
	return r.MayEverywhere(rule) || r.Through(rule, holders) != ""
}

// Through returns the holder in which the caller's role meets the rule, or "".
func (r Rights) Through(rule *Rule, holders Holders) string {
	switch {
	case r.barred(rule):
		return ""
	case r.In(holders.Owner)&rule.Owner != 0:
		return holders.Owner
	case r.In(holders.Lessee)&rule.Lessee != 0:
		return holders.Lessee
	default:
		return ""
	}
}

// barred keeps a read-only user from the one kind of read whose secrets we cannot mask.
func (r Rights) barred(rule *Rule) bool { return r.ReadOnly && rule == UseConsole }

// OnlyReadsSomewhere reports whether the caller can see a node that they may not change.
func (r Rights) OnlyReadsSomewhere() bool {
	onlyReads := func(g Grant) bool { return g.Roles == Reader }
	return r.ReadOnly || r.System == Reader || r.System == 0 && slices.ContainsFunc(r.Projects, onlyReads)
}
