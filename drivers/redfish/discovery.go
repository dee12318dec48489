package redfish

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	schema "github.com/stmcginnis/gofish/redfish"

	"unironic/drivers"
)

const (
	maxPages = 16
	// maxCandidates bounds the systems read in search of the bootable one, and those named in an error.
	maxCandidates = 16
)

// systemLinks is what has been found out about a system and rarely changes.
type systemLinks struct {
	system link
	// reset is as the system last showed it.
	reset action
	// resetTypes is nil until the ActionInfo has been read.
	resetTypes []schema.ResetType
	slots      []slotLink
}

// system reads the node's system: in one request, once its path is known.
func (op *operation) system(ctx context.Context) (*computerSystem, error) {
	if err := op.enterSystem(ctx); err != nil {
		return nil, err
	}
	system, err := op.readSystem(ctx, op.links.system)
	switch {
	case err == nil && system.isSystem():
		if normalPath(system.source.path) == normalPath(string(op.links.system)) {
			op.links.system = link(system.source.path) // Saves the redirect next time.
		}
		op.links.reset = system.Actions.Reset
		return system, nil
	case err == nil:
		err = errors.New("it is another kind of resource")
	case !rejected(err):
		return nil, err
	}
	wrong := op.links.system
	op.links = systemLinks{}
	if op.config.systemPath == "" && !notFound(err) {
		return nil, fmt.Errorf("the BMC lists %s, which is no system: %w", wrong, err)
	}
	members, listErr := op.systems(ctx)
	if listErr != nil {
		return nil, fmt.Errorf("%s cannot be read (%s), and listing the systems failed: %w",
			wrong, err.Error(), listErr)
	}
	if notFound(err) && (op.config.systemPath == "" || slices.Contains(members, wrong)) {
		return nil, op.restarting(fmt.Sprintf("the BMC does not show its system (%s)", err))
	}
	// Look for the system under another spelling: most BMCs are case-sensitive, and some use another path.
	matches := slices.DeleteFunc(slices.Clone(members), func(member link) bool { return !op.config.names(member) })
	if len(matches) == 1 && matches[0] != wrong {
		op.links.system = matches[0]
		return op.system(ctx)
	}
	return nil, fmt.Errorf("%s is no system (%s); set driver_info %s to one that exists: %s",
		wrong, err.Error(), keySystemID, listLinks(members))
}

// names reports whether a listed system is the configured one in another spelling.
func (c Config) names(member link) bool {
	listed, given := normalPath(string(member)), normalPath(c.systemPath)
	return listed == given || (c.bareID && path.Base(listed) == path.Base(given))
}

// enterSystem finds the system's path. If driver_info spells it otherwise, it takes a second turn under the real path,
// so that nodes which name one system in different ways still wait for each other.
func (op *operation) enterSystem(ctx context.Context) error {
	if op.links.system == "" {
		op.links.system = link(op.config.systemPath)
	}
	if op.links.system == "" {
		found, err := op.onlySystem(ctx)
		if err != nil {
			return err
		}
		op.links.system = found
	}
	name := op.systemName()
	if op.endTurn != nil || name == op.config.MachineIdentity() {
		return nil
	}
	var err error
	op.endTurn, err = op.service.pool.turns.take(ctx, name)
	return err
}

func (op *operation) leaveSystem() {
	if op.endTurn != nil {
		op.endTurn()
	}
}

func (op *operation) systemName() string {
	where := string(op.links.system)
	if resolved, err := op.config.access.origin().Parse(where); err == nil {
		where = resolved.EscapedPath()
	}
	return op.config.access.systemName(where)
}

func (op *operation) readSystem(ctx context.Context, from link) (*computerSystem, error) {
	var system computerSystem
	var err error
	if system.source, err = op.get(ctx, from, &system); err != nil {
		return nil, err
	}
	return &system, nil
}

// onlySystem finds the one system that can boot. NVIDIA's machines list the GPU board as another,
// on the GH200 with boot fields but no reset action.
func (op *operation) onlySystem(ctx context.Context) (link, error) {
	members, err := op.systems(ctx)
	switch {
	case err != nil:
		return "", err
	case len(members) == 1:
		return members[0], nil
	}
	if len(members) <= maxCandidates {
		var resettable, bootable []link
		for _, member := range members {
			// A system that cannot be read might be the right one, so none is passed over.
			system, err := op.readSystem(ctx, member)
			if err != nil {
				return "", fmt.Errorf("choose among %s without driver_info %s: %w",
					listLinks(members), keySystemID, err)
			}
			if system.Actions.Reset.Target != "" {
				resettable = append(resettable, member)
			}
			if len(system.Boot) > 0 {
				bootable = append(bootable, member)
			}
		}
		if len(resettable) > 0 {
			bootable = resettable
		}
		if len(bootable) == 1 {
			return bootable[0], nil
		}
	}
	return "", fmt.Errorf("the BMC has %d systems; set driver_info %s to one of them: %s",
		len(members), keySystemID, listLinks(members))
}

// systems lists at least one system.
func (op *operation) systems(ctx context.Context) ([]link, error) {
	root, err := op.service.serviceRoot(ctx)
	if err != nil {
		return nil, err
	}
	if root.Systems == "" {
		return nil, op.restarting(op.config.access.root + " has no Systems link")
	}
	members, err := op.members(ctx, root.Systems)
	switch {
	case notFound(err):
		return nil, op.restarting(fmt.Sprintf("the BMC has no list of systems (%s)", err))
	case err == nil && len(members) == 0:
		return nil, op.restarting("the BMC lists no system")
	}
	return members, err
}

// restarting returns the error for a BMC that lacks what every working BMC has. It drops the cached service root, which
// may be incomplete too.
func (op *operation) restarting(sign string) error {
	op.service.forgetRoot()
	return fmt.Errorf("%w: %s; it may be restarting", drivers.ErrUnreachable, sign)
}

func (s *service) forgetRoot() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.root = nil
}

// forgetPartialRoot drops a root that was read while the BMC was starting.
func (s *service) forgetPartialRoot() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.root != nil && s.root.Systems == "" {
		s.root = nil
	}
}

// members lists a collection in its own order.
func (op *operation) members(ctx context.Context, from link) ([]link, error) {
	var members []link
	seen := map[string]bool{"": true}
	for range maxPages {
		var page collection
		if _, err := op.get(ctx, from, &page); err != nil {
			return nil, err
		}
		for _, member := range page.Members {
			if key := normalPath(string(member)); !seen[key] {
				seen[key] = true
				members = append(members, member)
			}
		}
		if from = page.Next; from == "" {
			return members, nil
		}
	}
	return nil, fmt.Errorf("%w: a collection has more than %d pages", drivers.ErrUnsupported, maxPages)
}

func listLinks(links []link) string {
	var names []string
	for _, l := range links[:min(len(links), maxCandidates)] {
		names = append(names, string(l))
	}
	if more := len(links) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
}
