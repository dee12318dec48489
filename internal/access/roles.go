// Package access holds Ironic's default policy, and says whether a caller's roles meet it. It does no I/O.
//
// Terms: a role is granted for the whole system or for one project. A caller's rights are all of their roles. A node's
// holders are the projects that own and lease it. A rule says which roles suffice for an action: for the system, in
// the owner and in the lessee. The zero value of each type allows nothing.
package access

import "strings"

// Roles is a set of roles.
type Roles uint8

// Each of the first four includes those before it. Service stands apart.
const (
	Reader Roles = 1 << iota
	Member
	Manager
	Admin
	Service
)

// These are the sets that rules name: a role, and those above it.
const (
	admins   = Admin
	managers = Manager | admins
	members  = Member | managers
	readers  = Reader | members
)

var roleNames = []string{"reader", "member", "manager", "admin", "service"}

// ParseRole ignores letter case, as Ironic does. It returns the empty set for any other name.
func ParseRole(name string) Roles {
	for i, known := range roleNames {
		if strings.EqualFold(name, known) {
			return 1 << i
		}
	}
	return 0
}

// Names lists the roles, the lowest first.
func (r Roles) Names() []string {
	names := []string{}
	for i, name := range roleNames {
		if r&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// Lowest leaves out each role that includes another of the set.
func (r Roles) Lowest() Roles {
	ranked := r & readers
	return ranked&-ranked | r&Service
}
